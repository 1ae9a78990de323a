"""The `ltrlib` command.

Each module here has `add_commands`, which declares its commands and gives each an `action` to call with the parsed
arguments. An action imports what it needs itself, so that no command waits for another's imports.
"""

import argparse
import sys
from collections.abc import Sequence

from ltrlib.cli import search, workbook

MODULES = [search, workbook]


def main(argv: Sequence[str] | None = None) -> int:
    """Carry out one command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="ltrlib", description="A workbook on learning to rank.")
    commands = parser.add_subparsers(dest="command", required=True)
    for module in MODULES:
        module.add_commands(commands)
    arguments = parser.parse_args(argv)
    try:
        arguments.action(arguments)
    except (ValueError, OSError, RuntimeError, ImportError) as error:
        print(f"ltrlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ltrlib: interrupted", file=sys.stderr)
        return 130
    return 0
