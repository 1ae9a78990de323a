import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ltrlib.core.queries import offsets, sort_within

EXTREMES = [np.inf, -np.inf, 1.7e308, -1.7e308, 5e-324, 0.0, -0.0, 1e6]


@given(
    sizes=st.lists(st.integers(0, 200), min_size=1, max_size=4),
    decimals=st.sampled_from([0, 1, 15]),
    unit=st.sampled_from([0, 1e-320, 1, 1e300]),
    extremes=st.lists(st.sampled_from(EXTREMES), max_size=2),
)
def test_sort_within_equals_a_stable_sort(sizes, decimals, unit, extremes):
    rng = np.random.default_rng(sizes)
    values = np.append(extremes, unit * rng.normal(size=sum(sizes)).round(decimals))[: sum(sizes)]
    rows = rng.permutation(len(values))
    group = np.repeat(np.arange(len(sizes)), sizes)
    assert (sort_within(values, rows, offsets(sizes)) == rows[np.lexsort((values[rows], group))]).all()
