"""The command `export`: a saved model in another program's format."""

import argparse

from ltrlib.cli import options


def add_commands(commands: argparse._SubParsersAction) -> None:
    export = commands.add_parser("export", help="write a model for a search engine, or for LightGBM")
    export.add_argument("model", metavar="MODEL", help="a linear or tree model, trained with --scaling global")
    export.add_argument("--to", required=True, choices=["solr", "elasticsearch", "opensearch", "lightgbm"])
    export.add_argument("--name", default="ltrlib", help="the model's name in the engine; by default ltrlib")
    export.add_argument("--features", metavar="FILE", help="also write Solr's feature store")
    options.add_output(export)
    # A refusal's remedy is to train again, so its advice uses the flags of `train` too.
    export.set_defaults(action=_export, after=[commands.choices["train"]])


def _export(arguments: argparse.Namespace) -> None:
    from ltrlib.models.model import load_model

    console = arguments.console
    model = load_model(console.input(arguments.model))
    features = arguments.features and console.enter_context(console.output(arguments.features))
    with console.output(arguments.output) as path:
        requirements = model.export(path, arguments.to, arguments.name, features)
    console.say(requirements)
