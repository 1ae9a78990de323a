"""Folders of parts, of folds, or of train, validation and test files."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ltrlib.core import limits
from ltrlib.core.files import FormatError
from ltrlib.data.folds import Fold, rotations, shuffled
from ltrlib.data.ranking_data import RankingData

Reader = Callable[[Path], RankingData]
SUFFIX = r"(\.(txt|dat|csv|tsv|parquet|svm|svmlight|libsvm|letor))?(\.gz)?"
ROLES = {"train": "train(ing)?", "validation": "(vali?|valid|validation|dev)", "test": "test(ing)?"}


def read_folder(folder: Path, read: Reader) -> RankingData:
    if parts := _numbered(folder, rf"s(\d+){SUFFIX}"):
        return read_parts(parts, read, folder.resolve().name)
    if folds := _numbered(folder, r"fold(\d+)"):
        return _read_folds(folds, read, folder.resolve().name)
    files = _split_files(folder)
    split = {role: read(file) for role, file in files.items()}
    data = _join(list(split.values()), folder.resolve().name)
    return replace(data, official_folds=(_fold({role: part.queries.ids for role, part in split.items()}),))


def read_parts(files: Sequence[Path], read: Reader, name: str) -> RankingData:
    parts = [read(file) for file in files]
    return replace(_join(parts, name), official_folds=rotations([part.queries.ids for part in parts]))


def _numbered(folder: Path, pattern: str) -> list[Path]:
    found = sorted((int(m[1]), path) for path in folder.iterdir() if (m := re.fullmatch(pattern, path.name.lower())))
    if found and [number for number, _ in found] != list(range(1, max(3, len(found)) + 1)):
        raise FormatError(f"{folder}: expected three or more, numbered from 1, not {[path.name for _, path in found]}")
    return [path for _, path in found]


def _split_files(folder: Path) -> dict[str, Path]:
    files = {}
    for role, word in ROLES.items():
        found = sorted(
            f for f in folder.iterdir() if re.fullmatch(rf"(.*[._-])?{word}(_?set)?{SUFFIX}", f.name.lower())
        )
        if len(found) > 1:
            raise FormatError(f"{folder}: {' and '.join(f.name for f in found)} could each be the {role} file")
        if found:
            files[role] = found[0]
        elif role != "validation":
            raise FormatError(
                f"{folder}: found no {role} file. A folder holds train and test files, parts S1 to S5, "
                "Fold1 to Fold5, a BEIR collection, or TREC's docs, topics and qrels"
            )
    return files


def _fold(ids: dict[str, np.ndarray]) -> Fold:
    """Without a validation file, a seeded fifth of the training queries stands in."""
    if "validation" in ids:
        return Fold(**ids)
    validation, train = np.split(shuffled(ids["train"], 0), [-(-len(ids["train"]) // 5)])
    return Fold(train, validation, ids["test"])


def _read_folds(folders: Sequence[Path], read: Reader, name: str) -> RankingData:
    """The test files hold each row once. The other files are read only for their queries."""
    files = [_split_files(folder) for folder in folders]
    tests = [read(fold["test"]) for fold in files]
    data, test_ids = _join(tests, name), [test.queries.ids for test in tests]
    del tests
    known, folds = set(data.queries.ids), []
    for fold, test in zip(files, test_ids, strict=True):
        ids = {role: read(file).queries.ids for role, file in fold.items() if role != "test"} | {"test": test}
        if sorted(np.concatenate(list(ids.values()))) != sorted(known):
            raise FormatError(
                f"{fold['test'].parent}: its files do not divide the queries of all folds' test files. Load one fold"
            )
        folds.append(_fold(ids))
    return replace(data, official_folds=tuple(folds))


def _join(parts: Sequence[RankingData], name: str) -> RankingData:
    seen: dict[str, RankingData] = {}
    for part in parts:
        for qid in part.queries.ids:
            if seen.setdefault(qid, part) is not part:
                raise FormatError(
                    f"{name}: query {qid!r} is in both {seen[qid].name} and {part.name}, which would leak"
                )
    names = list(dict.fromkeys(feature for part in parts for feature in part.feature_names))
    sparse = all(part.sparse for part in parts)
    names = sorted(names, key=int) if sparse else names
    limits.check_matrix(name, sum(map(len, parts)), len(names), parts[0].X.itemsize)
    columns = ((p.with_features(names).X, p.labels, p.qid, p.doc_id) for p in parts)
    X, y, qid, doc_id = map(np.concatenate, zip(*columns, strict=True))
    text = None if parts[0].text is None else pd.concat([part.text for part in parts], join="inner")
    return RankingData(X, y, qid, doc_id, names, name, sparse=sparse, read_as=parts[0].read_as, text=text)
