"""The command `predict`: from a model and some rows to scores."""

import argparse
import warnings

from ltrlib.cli import options
from ltrlib.cli.options import TABLE


def add_commands(commands: argparse._SubParsersAction) -> None:
    predict = commands.add_parser("predict", help="score rows with a model")
    predict.add_argument("model", metavar="MODEL", help="the file that train wrote")
    predict.add_argument("data", metavar="DATA", help="rows, which need no labels, or - for standard input")
    options.add_output(predict, "csv", "trec")
    options.add(predict, "reading a table", TABLE)
    predict.set_defaults(action=_predict)


def _predict(arguments: argparse.Namespace) -> None:
    import pandas as pd

    from ltrlib.formats.files import write_text
    from ltrlib.formats.spreadsheet import csv_text
    from ltrlib.formats.trec import write_run
    from ltrlib.models.model import load_model

    console = arguments.console
    model = load_model(console.input(arguments.model))
    source = console.input(arguments.data)
    with console.output(arguments.output) as path:
        data = model.read(source, **options.given(arguments, TABLE))
        scores = model.predict(data)
        if arguments.format == "trec":
            write_run(path, data, scores)
            return
        text = csv_text(pd.DataFrame({"qid": data.qid, "doc_id": data.doc_id, "score": scores}), exact=True)
        if text.count("'") > "".join([*data.qid, *data.doc_id]).count("'"):
            message = (
                "ids that a spreadsheet would run got an apostrophe in front. --format trec leaves ids as they are"
            )
            warnings.warn(message, stacklevel=1)
        write_text(path, text)
