"""The commands that measure rankings: compare and evaluate."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ltrlib.cli import options
from ltrlib.cli.options import JUDGMENTS, LEARNING, QRELS, RELEVANCE, TABLE

if TYPE_CHECKING:
    import pandas as pd

TESTS = "Each difference from {} has its 95% interval, and a paired t test's p after Holm's correction."


def add_commands(commands: argparse._SubParsersAction) -> None:
    compare = commands.add_parser("compare", help="test rankers side by side on held-out queries")
    compare.add_argument("data", metavar="DATA", help="a file, a folder, a collection's name, or - for standard input")
    compare.add_argument("--baseline", metavar="COLUMN", help="today's rank or score; by default the best feature")
    compare.add_argument("--ranker", nargs="+", action="extend", metavar="NAME", help="by default the usual five")
    options.add_metrics(compare, "by default ndcg@10 and map. The first is tuned for")
    options.add_output(compare, "text", "csv")
    options.add(compare, "learning", LEARNING)
    options.add(compare, "reading a table", TABLE | JUDGMENTS)
    compare.set_defaults(action=_compare)

    evaluate = commands.add_parser("evaluate", help="score runs against judgments, as trec_eval -c does")
    evaluate.add_argument("qrels", metavar="QRELS", help="TREC qrels, or a table of judgments")
    evaluate.add_argument("runs", nargs="+", metavar="RUN", help="a run or -. Later ones are tested against the first")
    evaluate.add_argument("--convention", choices=["trec", "letor", "default"], default="trec", help="by default trec")
    options.add_metrics(evaluate, "such as ndcg@10, map, mrr, p@5 or err@10; by default map and ndcg@10")
    options.add_output(evaluate, "text", "csv")
    options.add(evaluate, "what labels mean", RELEVANCE)
    options.add(evaluate, "reading a table of judgments", QRELS)
    evaluate.set_defaults(action=_evaluate)


def _compare(arguments: argparse.Namespace) -> None:
    from ltrlib.cli.learning import load_judgments, named_rankers
    from ltrlib.experiments.comparison import compare
    from ltrlib.rankers.single_feature import SingleFeature

    console = arguments.console
    metrics = arguments.metrics or ["ndcg@10", "map"]
    systems = named_rankers(arguments.ranker and ["SingleFeature", *arguments.ranker], metrics[0], arguments.seed)
    source = console.input(arguments.data)
    with console.output(arguments.output) as path:
        data = load_judgments(source, arguments)
        column = arguments.baseline and str(data.column(arguments.baseline).name)
        if column:
            systems = {column: SingleFeature(column, metrics[0]), **systems}
        report = compare(systems, data, metrics, **options.given(arguments, LEARNING))
        _write(path, report.summary, report.tests, arguments.format)
    console.say(f"{report.conditions()}\n{TESTS.format(repr(report.baseline))}")
    if column in data.feature_names:
        console.say(f"The rankers may use {column!r} too. If it is to be replaced, pass ignore={[column]}")
    console.say(f"{report.choose()} did best on the validation queries.")


def _evaluate(arguments: argparse.Namespace) -> None:
    from ltrlib.core.labels import Relevance
    from ltrlib.core.table import stack
    from ltrlib.metrics.evaluation import DEFAULT_METRICS, evaluate_run

    console = arguments.console
    if len(set(arguments.runs)) < len(arguments.runs):
        raise ValueError("a run is named twice. Name each one once")
    qrels = console.input(arguments.qrels)
    runs = {name: console.input(name) for name in arguments.runs}
    settings = options.given(arguments, RELEVANCE | QRELS) | {"convention": arguments.convention}
    baseline, *others = runs
    with console.output(arguments.output) as path:
        metrics = arguments.metrics or DEFAULT_METRICS
        tables = {name: evaluate_run(qrels, run, metrics, **settings) for name, run in runs.items()}
        first = tables[baseline]
        per_query = stack({name: table.reset_index() for name, table in tables.items()}, "system")
        means = per_query.groupby("system", sort=False)[first.columns].mean()
        tests = None
        if others:
            from ltrlib.experiments.significance import paired_tests

            tests = paired_tests(per_query, first.columns, [(name, baseline) for name in others])
        _write(path, means, tests, arguments.format)
    relevance = Relevance(first.attrs["relevant"], first.attrs["gain"])
    console.say(
        f"Means over {len(first):,} judged queries. In the {arguments.convention} convention here, {relevance}."
    )
    if others:
        console.say(TESTS.format(repr(baseline)))


def _write(path: Path, means: "pd.DataFrame", tests: "pd.DataFrame | None", form: str) -> None:
    """A row for each metric and system: its mean, and its test against the baseline."""
    from ltrlib.formats.files import write_text
    from ltrlib.formats.spreadsheet import csv_text

    table = means.reset_index().melt("system", var_name="metric", value_name="mean")
    if tests is not None:
        counts = dict.fromkeys(["wins", "ties", "losses"], object)  # They stay whole beside the baseline's gaps.
        shown = tests.drop(columns=["data", "baseline", "p"], errors="ignore").astype(counts)
        table = table.merge(shown, how="left", on=["system", "metric"])
    if form == "csv":
        write_text(path, csv_text(table, exact=True))
    else:
        write_text(path, table.to_string(index=False, float_format="{:z.4f}".format, na_rep="") + "\n")
