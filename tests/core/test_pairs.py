import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ltrlib.core.pairs import Pairs
from ltrlib.core.queries import offsets


@given(st.lists(st.lists(st.integers(0, 20), min_size=1, max_size=30).map(sorted), min_size=1, max_size=4))
def test_the_blocks_hold_every_pair_once(labels):
    y = np.concatenate(labels)
    sizes = list(map(len, labels))
    query = np.repeat(range(len(labels)), sizes)
    expected = np.argwhere((y[:, None] > y) & (query[:, None] == query)).tolist()

    pairs = Pairs.of(y, offsets(sizes))
    better, worse, block = pairs.listed()
    assert sorted(np.column_stack((better, worse)).tolist()) == expected
    assert (pairs.query[block] == query[better]).all()
