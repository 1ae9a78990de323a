"""What the commands share: files that may be pipes, and messages that speak in flags."""

import argparse
import ast
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
VALUE = rf"True|{QUOTED}|\[(?:{QUOTED})(?:, (?:{QUOTED}))*\]"
# Quoted text is the user's own. It is matched too, so that nothing inside it can be taken for advice.
ADVICE = re.compile(rf"(?<!\w)(?:{QUOTED})|(?<= )(?P<name>[a-z_]+)=(?P<value>{VALUE})?(?=[ ,.]|$)")


def in_flags(message: str, flags: Mapping[str, str]) -> str:
    """The library's advice on its Python arguments, as advice on the flags of the same names.

    >>> in_flags("'keep=' is an id. Pass keep=['user id'] or label=", {"keep": "--keep", "label": "--label"})
    "'keep=' is an id. Pass --keep 'user id' or --label"
    """

    def as_flag(advice: re.Match) -> str:
        if advice["name"] not in flags:
            return advice[0]
        value = [] if advice["value"] in (None, "True") else ast.literal_eval(advice["value"])
        return shlex.join([flags[advice["name"]], *([value] if isinstance(value, str) else value)])

    return ADVICE.sub(as_flag, message)


class Console(ExitStack):
    """One command's input, output and messages. Readers go over a file twice, so a pipe is kept in a scratch file."""

    def __init__(self, *commands: argparse.ArgumentParser) -> None:
        """Advice is given in the flags of `commands`."""
        super().__init__()
        flags = [action for command in commands for action in command._actions if action.option_strings]
        self._flags = {flag.dest: flag.option_strings[-1] for flag in flags}
        self._inputs: list[Path] = []
        self._pipes: dict[Path, str] = {}
        self._said: set[str] = set()

    def worded(self, message: object) -> str:
        """A text of the library's, in this command's terms."""
        text = in_flags(str(message), self._flags)
        for path, name in self._pipes.items():
            text = text.replace(str(path), name).replace(path.name, name)
        return text

    def say(self, message: object) -> None:
        print(self.worded(message), file=sys.stderr)

    def complain(self, message: object) -> None:
        """One line, and only once."""
        line = re.sub(r"\s*\n\s*", " ", str(message).strip())
        if line not in self._said:
            self._said.add(line)
            self.say(f"ltrlib: {line}")

    def input(self, name: str) -> str:
        """What to give a reader for an argument. "-" is standard input."""
        if not _is_stream(name):
            self._inputs.append(Path(name).expanduser())
            return name
        label = "standard input" if name == "-" else name
        if label in self._pipes.values():
            raise ValueError(f"{label} can be read only once. Name a file for the other argument")
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as stream:
            suffix = ".jsonl" if stream.peek(1).startswith(b"{") else ""
            path = self._scratch_file(f"ltrlib-pipe-{len(self._pipes)}{suffix}")
            with path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        self._pipes[path] = label
        return str(path)

    @contextmanager
    def output(self, name: str) -> Iterator[Path]:
        """The path to write for an argument. "-" is standard output. Enter it after `input`, and before the work."""
        from ltrlib.formats.files import check_output, on_each_read  # It imports NumPy, which --help does without.

        path = Path(name)
        if not _is_stream(name):
            check_output(path, self._inputs)
            with on_each_read(lambda file: check_output(path, [file])):  # It may be one of a folder's files.
                yield path
            return
        path = self._scratch_file("output")
        yield path
        with path.open("rb") as result, ExitStack() as files:
            stream = sys.stdout.buffer if name == "-" else files.enter_context(Path(name).open("ab"))
            shutil.copyfileobj(result, stream)
            stream.flush()

    def _scratch_file(self, name: str) -> Path:
        return Path(self.enter_context(tempfile.TemporaryDirectory()), name)


def _is_stream(name: str) -> bool:
    """Such as -, /dev/null, or the shell's <(...)."""
    return name == "-" or Path(name).is_fifo() or Path(name).is_char_device()
