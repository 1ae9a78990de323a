"""The collections that load by name, and the figures published for them."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ltrlib.core.files import read_text
from ltrlib.data.features import extract_features
from ltrlib.data.folders import read_parts
from ltrlib.data.letor import read_letor
from ltrlib.data.ranking_data import RankingData
from ltrlib.data.shop import simulate_shop
from ltrlib.data.simulation import simulate
from ltrlib.data.text import TextCollection, read_beir, read_smart

MIRRORS = Path(__file__).with_name("mirrors.txt")
RETRIES = 3


def fetch(name: str) -> dict[str, Path]:
    """A collection's files, from LTRLIB_DATA or else the download cache, checked against their hashes."""
    import pooch

    lines = MIRRORS.read_text(encoding="utf-8").splitlines()
    entries = [line.split() for line in lines if line.startswith(f"{name}/")]
    cache = pooch.create(
        pooch.os_cache("ltrlib"),
        base_url="",
        registry={file: digest for file, digest, _ in entries},
        urls={file: url for file, _, url in entries},
        retry_if_failed=RETRIES,
    )
    root = os.environ.get("LTRLIB_DATA")
    files = {}
    for file, digest, _ in entries:
        if root and (path := Path(root, file)).is_file():
            if pooch.file_hash(path) != digest:
                raise ValueError(
                    f"{path} is not the published file: its SHA-256 differs. To use it anyway, load it by path"
                )
        else:
            try:
                path = Path(cache.fetch(file))
            except (OSError, ValueError) as error:
                raise FileNotFoundError(
                    f"the collection {name!r} is not under LTRLIB_DATA ({root or 'unset'}), and its download failed: "
                    f"{error}\nTry again later, or set LTRLIB_DATA to a folder with these files:\n"
                    + "\n".join(f"  {file} from {url}" for file, _, url in entries)
                ) from error
        files[path.name] = path
    return files


def _letor(name: str, bm25: str) -> RankingData:
    read = partial(read_letor, dtype=np.dtype("float64"))
    return replace(read_parts(list(fetch(name).values()), read, name), bm25=bm25)


def _nfcorpus() -> RankingData:
    # The training split's labels are all 1.
    return extract_features(read_beir(fetch("nfcorpus")["nfcorpus.zip"], splits=("dev", "test")))


def _smart(name: str, documents: str, queries: str, judgments: str) -> RankingData:
    files, is_cranfield = fetch(name), name == "cranfield"
    # Cranfield's judgments number the queries by position, and grade from 1 (best) to 4, or -1.
    records = enumerate(read_smart(files[queries]), 1)
    texts = {str(position) if is_cranfield else qid: f"{title} {body}" for position, (qid, title, body) in records}
    judged = [
        (str(int(qid)), str(int(doc)), {"1": 2, "2": 2, "3": 1, "4": 1}.get(grade, 0) if is_cranfield else 1)
        for qid, doc, grade, *_ in filter(None, map(str.split, read_text(files[judgments]).splitlines()))
    ]
    table = pd.DataFrame(judged, columns=["qid", "doc_id", "label"])
    # A -1 very likely marks the paper that the query was written from. It is no answer, and no mistake either.
    is_source = table["label"] == 0
    sources = dict(table.loc[is_source, ["qid", "doc_id"]].to_numpy())
    return extract_features(TextCollection(name, read_smart(files[documents]), texts, table[~is_source], sources))


COLLECTIONS: dict[str, Callable[[], RankingData | pd.DataFrame]] = {
    "ohsumed": partial(_letor, "ohsumed", bm25="21"),
    "ohsumed3": partial(_letor, "ohsumed3", bm25="41"),
    "mq2008": partial(_letor, "mq2008", bm25="25"),
    "nfcorpus": _nfcorpus,
    "cranfield": partial(_smart, "cranfield", "cran.all.1400", "cran.qry", "cranqrel"),
    "cisi": partial(_smart, "cisi", "CISI.ALL", "CISI.QRY", "CISI.REL"),
    "cacm": partial(_smart, "cacm", "cacm.all", "query.text", "qrels.text"),
    "simulated": simulate,
    "simulated-shop": simulate_shop,
    "simulated-related": partial(simulate, 60, shift=0.3, seed=1, name="simulated-related"),
    "simulated-mixed": partial(simulate, 60, shift=0.3, related=0.4, seed=2, name="simulated-mixed"),
    "simulated-unrelated": partial(simulate, 60, related=0.0, seed=3, name="simulated-unrelated"),
}


def published() -> pd.DataFrame:
    """Published five-fold means under the `letor` convention, with their sources."""
    return pd.read_csv(Path(__file__).with_name("published.csv"))
