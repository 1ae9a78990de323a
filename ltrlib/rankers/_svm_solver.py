"""Which method solves a RankSVM problem. Each proves its result by the duality gap, so the choice only sets the time.

Newton's method needs few steps where rows far outnumber features. Where they do not, most pairs can sit on the margin
at once. It then needs hundreds of steps, each with a large Hessian, and coordinate descent is far faster.
"""

from collections.abc import Sequence

import numpy as np

from ltrlib.core.linear_algebra import row_space
from ltrlib.core.queries import offsets
from ltrlib.rankers._coordinate_descent import coordinate_descent
from ltrlib.rankers._newton import has_costly_hessian, newton
from ltrlib.rankers._svm_problem import Domain, Solution

# Coordinate descent is tried first with up to this many rows a feature.
ROWS_A_FEATURE = {"hinge": 3.0, "squared": 1.5}


def solve(domains: Sequence[Domain], C: float, squared: bool, tol: float) -> Solution:
    """Minimise ½‖w‖² + C Σ max(0, 1 - o), or its squared form, to within the share `tol` of the optimum."""
    sizes = np.array([len(domain.lists.rows) for domain in domains])
    rows_a_feature = sizes.sum() / domains[0].lists.n_features
    if rows_a_feature > ROWS_A_FEATURE["squared" if squared else "hinge"] or not has_costly_hessian(domains):
        return newton(domains, C, squared, tol)

    X = domains[0].matrix() if len(domains) == 1 else np.vstack([domain.matrix() for domain in domains])
    if solution := coordinate_descent(X, domains, C, squared, tol):
        return solution
    if len(X) >= X.shape[1]:
        return newton(domains, C, squared, tol)

    coordinates, basis = row_space(X)
    parts = np.split(coordinates, offsets(sizes)[1:-1])
    narrowed = [
        Domain(domain.lists.with_matrix(part), domain.pairs) for domain, part in zip(domains, parts, strict=True)
    ]
    solution = newton(narrowed, C, squared, tol)
    return solution._replace(weights=solution.weights @ basis)
