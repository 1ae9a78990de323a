"""From text to terms, in any script."""

import string
import unicodedata
from array import array
from collections.abc import Callable, Collection
from itertools import pairwise

import numpy as np
import regex
import Stemmer

from ltrlib.core import checks

# Chinese, Japanese and their like put no spaces between words. Korean joins its particles to them.
_SCRIPTS = ("Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar")
_UNSPACED = "[" + "".join(rf"\p{{scx={script}}}" for script in _SCRIPTS) + "]"
_WORD = regex.compile(
    rf"(?V1)(?P<unspaced>(?:[\p{{L}}&&{_UNSPACED}]\p{{M}}*)+)|(?:[\p{{L}}--{_UNSPACED}]\p{{M}}*|\p{{N}})+"
)
_CHARACTER = regex.compile(r"\P{M}\p{M}*")
# Soft hyphens and joiners, but not the zero-width space; and the dot that case folding leaves on a Turkish İ.
_INVISIBLE = regex.compile(r"(?V1)[\p{Cf}\u0307--\u200b]")
_TO_SPACES = str.maketrans(dict.fromkeys(string.punctuation + "‘’“”–—…", " "))

# scikit-learn counts these as stop words, but people search for them.
_MEANINGFUL = "back bill bottom call cry empty fill fire front interest mill mine side system thick thin top"
_LONGEST_REMEMBERED = 24
_MOST_REMEMBERED = 2_000_000


def split_words(text: str) -> list[str]:
    """Runs of letters and digits. A script with no spaces gives each character and each adjacent pair.

    >>> split_words("«Mairie», ¿dónde? 水壶")
    ['mairie', 'dónde', '水', '壶', '水壶']
    """
    words = []
    for match in _WORD.finditer(_INVISIBLE.sub("", unicodedata.normalize("NFKC", text).casefold())):
        if match["unspaced"]:
            characters = _CHARACTER.findall(match[0])
            words += characters
            words += map("".join, pairwise(characters))
        else:
            words.append(match[0])
    return words


def split_at_english_punctuation(text: str) -> list[str]:
    """The rule that defines OHSUMED's features on the named collections. A sign such as ± stays in its word."""
    return text.lower().translate(_TO_SPACES).split()


def english_stop_words(keep_meaningful: bool) -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return ENGLISH_STOP_WORDS.difference(_MEANINGFUL.split()) if keep_meaningful else ENGLISH_STOP_WORDS


def check_language(language: str) -> None:
    checks.one_of("language", language, ["none", *Stemmer.algorithms()])


class Analyzer(dict):
    """Turns text into numbered terms. As a dict, it remembers the terms of each string between two spaces.

    English has Porter's stemmer and drops `stop_words`. Another language has its Snowball stemmer, and "none" has none.
    """

    def __init__(self, language: str, stop_words: Collection[str], split: Callable[[str], list[str]]) -> None:
        is_english = language == "english"
        self.stem = str if language == "none" else Stemmer.Stemmer("porter" if is_english else language, 0).stemWord
        self.stop_words = stop_words if is_english else ()
        self.split = split
        self.vocabulary: dict[str, int] = {}

    def __missing__(self, chunk: str) -> bytes:
        stems = [self.stem(word) for word in self.split(chunk) if word not in self.stop_words]
        terms = array("i", [self.vocabulary.setdefault(stem, len(self.vocabulary)) for stem in stems if stem]).tobytes()
        if len(chunk) <= _LONGEST_REMEMBERED and len(self) < _MOST_REMEMBERED:
            self[chunk] = terms
        return terms

    def terms(self, text: str) -> np.ndarray:
        """The numbers of a text's terms, in order."""
        return np.frombuffer(b"".join(map(self.__getitem__, text.split())), np.int32)
