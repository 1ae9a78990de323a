"""Unit vectors from an encoder, cached on disk by the text that they encode."""

import hashlib
import sqlite3
import warnings
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ltrlib.core.compute import progress
from ltrlib.text.collection import single_spaced

BATCH = 256
_PROBE = "Is this still the encoder that filled the cache?"


def encoder_name(encoder: Any) -> str:
    """A model's name, a folder's full path, or an object's class in angle brackets."""
    if isinstance(encoder, str | Path):
        folder = Path(encoder).expanduser()
        return str(folder.resolve()) if folder.is_dir() else str(encoder)
    if not callable(getattr(encoder, "encode", None)):
        raise ValueError(
            f"encoder must be a sentence-transformers name or folder, or an object with encode, not {encoder!r:.60}"
        )
    return f"<{type(encoder).__module__}.{type(encoder).__qualname__}>"


def _sentence_transformer(name: str) -> Any:
    if name.startswith("<"):
        raise ValueError(f"the encoder was the Python object {name}, which cannot be saved. Pass it again as encoder=")
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise ImportError(f'the encoder {name} needs the encoders extra: pip install ".[encoders]"') from None
    try:
        return SentenceTransformer(name)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"the encoder {name!r} is not a model's folder, and could not be downloaded ({error}). "
            "Give a name such as sentence-transformers/all-MiniLM-L6-v2, or a folder that holds a copy"
        ) from error


def cache_folder() -> Path:
    import pooch

    return Path(pooch.os_cache("ltrlib")) / "vectors"


class CachedEncoder:
    """Encodes each text once. A batch is saved as soon as it is done, so an interrupted run loses little."""

    def __init__(self, encoder: Any) -> None:
        self.name = encoder_name(encoder)
        self.model = _sentence_transformer(self.name) if isinstance(encoder, str | Path) else encoder

    def vectors(self, texts: Sequence[str], role: str) -> np.ndarray:
        """A row a text. `role` is "query" or "document", which some models encode differently."""
        texts = [single_spaced(text) for text in texts]
        # Texts of a like length share a batch, so that little of it is padding.
        order = np.argsort([-len(text) for text in texts], kind="stable")
        batches = [order[start : start + BATCH] for start in range(0, len(texts), BATCH)]
        with closing(self._open_cache(role)) as cache:
            vectors = np.empty((len(texts), self._check_cache(cache, texts, role)), np.float32)
            for batch in progress(batches, f"Encoding each {role}, {BATCH} at a time"):
                vectors[batch] = self._through_cache(cache, [texts[at] for at in batch], role)
        return vectors

    def _open_cache(self, role: str) -> sqlite3.Connection:
        path = cache_folder() / f"{_key(self.name).hex()[:32]}-{role}.sqlite"
        table = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            return sqlite3.connect(path, timeout=60).execute(table).connection
        except (OSError, sqlite3.Error) as error:
            warnings.warn(f"vectors are not cached, since {path} cannot be used ({error})", stacklevel=2)
            return sqlite3.connect("").execute(table).connection

    def _check_cache(self, cache: sqlite3.Connection, texts: list[str], role: str) -> int:
        """Empty the cache if the encoder changed under its name, as by retraining. Return the vectors' length."""
        known = [text for text in texts if _has(cache, text)]
        sample = [_PROBE, known[0], max(known, key=len)] if known else [_PROBE]
        fresh = self._encode(sample, role)
        for text, vector in zip(sample, fresh, strict=True):
            old = _look_up(cache, text)
            if old is not None and not (old.shape == vector.shape and np.allclose(old, vector, atol=1e-4)):
                cache.execute("DELETE FROM vectors")
        _store(cache, [_PROBE], fresh[:1])
        return fresh.shape[1]

    def _through_cache(self, cache: sqlite3.Connection, texts: list[str], role: str) -> np.ndarray:
        found = {text: _look_up(cache, text) for text in texts}
        if new := [text for text, vector in found.items() if vector is None]:
            fresh = self._encode(new, role)
            _store(cache, new, fresh)
            found.update(zip(new, fresh, strict=True))
        return np.array([found[text] for text in texts])

    def _encode(self, texts: list[str], role: str) -> np.ndarray:
        encode = getattr(self.model, f"encode_{role}", self.model.encode)
        vectors = np.asarray(encode(texts), np.float32)
        if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
            raise ValueError(
                f"the encoder {self.name} must give a row of finite numbers for each text. "
                f"For {len(texts)} texts it gave the shape {vectors.shape}"
            )
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.where(norms > 0, norms, 1)


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()


def _has(cache: sqlite3.Connection, text: str) -> bool:
    return cache.execute("SELECT 1 FROM vectors WHERE key = ?", [_key(text)]).fetchone() is not None


def _look_up(cache: sqlite3.Connection, text: str) -> np.ndarray | None:
    row = cache.execute("SELECT vector FROM vectors WHERE key = ?", [_key(text)]).fetchone()
    return None if row is None else np.frombuffer(row[0], "<f4")


def _store(cache: sqlite3.Connection, texts: list[str], vectors: np.ndarray) -> None:
    rows = [(_key(text), vector.astype("<f4").tobytes()) for text, vector in zip(texts, vectors, strict=True)]
    with cache:
        cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
