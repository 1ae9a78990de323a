"""Learning a target collection's ranking with labelled queries from other collections."""

from ltrlib.transfer.selection import Directions, directions, random_utility, similarity, utility
from ltrlib.transfer.transrank import augment

__all__ = ["Directions", "augment", "directions", "random_utility", "similarity", "utility"]
