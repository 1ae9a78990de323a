"""`python -m ltrlib` is the `ltrlib` command."""

import sys

from ltrlib.cli import main

if __name__ == "__main__":
    sys.exit(main())
