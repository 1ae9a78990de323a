"""The `ltrlib` command."""

import argparse
import shutil
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from ltrlib.core import checks
from ltrlib.workbook import study


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="ltrlib", description="A workbook on learning to rank.")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser(
        "run", help="execute notebooks and save their results", epilog="`ltrlib list` shows each notebook's parameters."
    )
    run.add_argument("--study", default="simulated", help="simulated (the default), papers, or a YAML file")
    run.add_argument("-p", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="set a parameter")
    run.add_argument("--out", type=Path, metavar="DIR", help="where results go; by default figures/STUDY")
    run.add_argument("--jobs", type=int, metavar="N", help="notebooks at a time; by default one a core")
    listing = commands.add_parser("list", help="show the notebooks and their parameters")
    for command in (run, listing):
        command.add_argument("notebooks", nargs="*", metavar="NOTEBOOK", help="a name, number or file; by default all")
    init = commands.add_parser("init", help="copy the notebooks and studies into a folder")
    init.add_argument("folder", type=Path, metavar="DIR")
    return parser


def _run(arguments: argparse.Namespace) -> None:
    path = study.find_study(arguments.study)
    runs = study.plan(path, arguments.notebooks, dict(arguments.p))
    from ltrlib.workbook.runner import execute

    out = arguments.out or Path("figures", path.stem)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    execute(runs, out, None if arguments.jobs is None else checks.whole_number("--jobs", arguments.jobs))
    print(f"The results are in {out}. Start with {out / 'report.html'}")


def _list(arguments: argparse.Namespace) -> None:
    for notebook in list(map(study.find_notebook, arguments.notebooks)) or sorted(
        study.workbook_folder().glob("*.ipynb")
    ):
        print(notebook.stem)
        for name, parameter in study.parameters_of(notebook).items():
            print(f"  {name}: {parameter.kind} = {parameter.default}".ljust(52), "", parameter.help)


def _init(arguments: argparse.Namespace) -> None:
    files = [*study.SHIPPED.glob("*.ipynb"), *study.SHIPPED.glob("studies/*.yaml")]
    copies = {file: arguments.folder / file.relative_to(study.SHIPPED) for file in files}
    if existing := sorted(copy for copy in copies.values() if copy.exists()):
        raise FileExistsError(f"{existing[0]} exists already, so nothing was copied")
    (arguments.folder / "studies").mkdir(parents=True, exist_ok=True)
    for file, copy in copies.items():
        shutil.copyfile(file, copy)
    print(f"The workbook is in {arguments.folder}. There, use `jupyter lab` or `ltrlib run`")


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        {"run": _run, "list": _list, "init": _init}[arguments.command](arguments)
    except (ValueError, OSError, RuntimeError) as error:
        print(f"ltrlib: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("ltrlib: interrupted", file=sys.stderr)
        return 130
    return 0
