"""What every other part stands on: argument checks, threads, and grouping rows into queries and pairs."""

from ltrlib.core import limits as limits  # Users reach it after a plain `import ltrlib`.
