"""Learn the prior that ltrlib ships: `python scripts/make_prior.py`. It needs the encoders extra."""

import pandas as pd

import ltrlib
from ltrlib.rankers.lists import Lists
from ltrlib.transfer.prior import PRIOR_FILE, source_weights

DEVELOPMENT = ("nfcorpus", "cranfield", "cisi", "cacm")
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"


def weights(name, encoder):
    data = ltrlib.load(name, features="modern", encoder=encoder)
    lists = Lists.of_data(data.normalized()).with_pairs()
    return pd.Series(source_weights(lists), data.feature_names, name=name)


if __name__ == "__main__":
    table = pd.DataFrame([weights(name, encoder) for encoder in (None, ENCODER) for name in DEVELOPMENT])
    table.to_csv(PRIOR_FILE, index_label="collection", float_format="%.3f", lineterminator="\n")
    print(table.round(3).to_string())
