"""What the solvers of linear rankers share."""

import numpy as np
import scipy.linalg


def row_space(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' coordinates in an orthonormal basis of their span, and that basis: X = coordinates @ basis.

    A part of w outside the span changes no score and only adds to ‖w‖². So with fewer rows than features, a fit to
    the coordinates is the same fit, and its Hessian is no larger than rows × rows. Its weights v give w = v @ basis.

    >>> coordinates, basis = row_space(np.array([[3.0, 0.0, 4.0], [6.0, 0.0, 8.0]]))
    >>> abs(coordinates).round(9), abs(basis).round(9)
    (array([[ 5.],
           [10.]]), array([[0.6, 0. , 0.8]]))
    """
    columns, lengths, rows = scipy.linalg.svd(X.T, full_matrices=False)
    rank = max(1, np.count_nonzero(lengths > 1e-14 * lengths[0]))
    basis = columns[:, :rank].T * X.any(axis=0)  # A feature that is always 0 gets a weight of exactly 0.
    return np.ascontiguousarray(rows[:rank].T * lengths[:rank]), basis


def inverse_roots(squares: np.ndarray) -> np.ndarray:
    """The factors that bring features with these sums of squares to 1. A feature that is always 0 gets 0."""
    return 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
