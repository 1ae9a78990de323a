"""Encoders and their cache."""

import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

import ltrlib
from ltrlib.text.encoder import CachedEncoder


def column(data, name):
    return dict(zip(data.doc_id, data.with_features([name]).X[:, 0], strict=True))


def test_an_encoder_adds_candidates_and_features(cases, bag_of_words):
    data = ltrlib.load(cases / "beir_lost", features="modern", encoder=bag_of_words()).select(["q1"])
    cosines = column(data, "encoder")
    assert [cosines[doc] for doc in ("d1", "d2", "d4")] == approx([1, 0.5, 0.5])
    bm25, cosine, fusion = data.with_features(["bm25", "encoder", "fusion"]).X.T
    assert fusion == approx(sum((x - x.mean()) / x.std() for x in (bm25, cosine)), abs=1e-5)
    assert set(ltrlib.load(cases / "beir_lost", encoder=bag_of_words(), depth=3).doc_id[:3]) == {"d1", "d2", "d4"}


def test_only_new_texts_are_encoded(bag_of_words):
    texts = [f"text number {number}" for number in range(600)]
    first = CachedEncoder(bag_of_words()).vectors(texts, "document")
    model = bag_of_words()
    second = CachedEncoder(model).vectors(["a new text", *reversed(texts)], "document")
    assert np.array_equal(second[:0:-1], first)
    assert len(model.seen) == 4  # The new text, and three to check the encoder.


def test_a_changed_encoder_does_not_get_the_old_vectors(bag_of_words):
    old = CachedEncoder(bag_of_words()).vectors(["copper"], "query")
    changed = CachedEncoder(bag_of_words("x"))
    changed.vectors(["lamp"], "query")
    assert (
        changed.vectors(["copper"], "query").tolist() == bag_of_words("x").encode(["copper"]).tolist() != old.tolist()
    )


def test_an_unusable_cache_only_warns(bag_of_words, own_cache):
    own_cache.rmdir()
    own_cache.write_text("a file")
    with pytest.warns(UserWarning, match="not cached"):
        assert CachedEncoder(bag_of_words()).vectors(["lamp"], "query").sum() == 1


def test_bad_encoders(cases, bag_of_words, monkeypatch):
    with pytest.raises(ValueError, match="an object with encode"):
        ltrlib.load(cases / "beir_lost", encoder=3)
    flat = bag_of_words()
    flat.encode = lambda texts: np.ones(len(texts))
    with pytest.raises(ValueError, match="a row of finite numbers for each text"):
        ltrlib.load(cases / "beir_lost", encoder=flat)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match="needs the encoders extra"):
        ltrlib.load(cases / "beir_lost", encoder="some/model")


def test_torch_is_not_imported_without_an_encoder(cases):
    code = "import sys, ltrlib; ltrlib.load(sys.argv[1], features='modern'); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, cases / "beir_lost"], check=True)
