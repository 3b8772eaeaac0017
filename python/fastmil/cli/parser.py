"""The commands' arguments and help."""

import argparse
from dataclasses import fields
from importlib.metadata import version
from typing import Any, NoReturn

from .._util.choices import EFFORTS, METHODS, TASKS
from .._util.numbers import is_numeric
from ..io import ReadOptions

DATA_HELP = (
    "a table (CSV, TSV, Excel, Parquet), an .h5ad, ARFF, KEEL, C4.5, .svm, .mat or .npz file, a "
    "folder with one .h5, .npy, .pt, .fcs or such table a bag, or 'musk1' for the sample"
)
EXAMPLES = """examples:
  fastmil cv musk1
  fastmil fit conformers.csv --bag molecule --label active -o model.fastmil
  fastmil cv slides/ --labels labels.csv --group case_id -o study/
  fastmil cv slides/ --labels labels.csv --time months --censored censorship
  fastmil compare study_a/ study_b/ -o comparison/
  fastmil test model.fastmil other_hospital/ --labels theirs.csv -o external/
  fastmil predict model.fastmil slides/ -o predictions.csv --heatmaps pictures/"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"fastmil: error: {message} (see '{self.prog} --help')\n")


class _Once(argparse.Action):
    """For a flag that names one column: a second would silently take the first's place."""

    def __call__(self, parser: Any, namespace: Any, values: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (self.default, values):
            parser.error(f"{flag} is given twice, but takes one value")
        setattr(namespace, self.dest, values)


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="fastmil",
        description="Learn from labelled bags of instances.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"fastmil {version('fastmil')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    purposes = {
        "info": "show what a data set reads as, or what a model file holds",
        "cv": "measure accuracy by cross-validation",
        "fit": "learn from all the bags, and save the model",
        "test": "measure a saved model on other labelled bags",
        "predict": "apply a saved model to bags",
    }
    info, cv, fit, test, predict = (
        commands.add_parser(
            name, help=text, description=f"{text.capitalize()}.", allow_abbrev=False
        )
        for name, text in purposes.items()
    )
    _add_compare(commands)
    _add_export(commands)
    for command in (test, predict):
        command.add_argument("model", metavar="MODEL", help="a file that 'fastmil fit' wrote")
        command.add_argument(
            "--allow-foreign",
            action="store_true",
            help="go on even if most bags are unlike the model's",
        )
        command.add_argument(
            "--same-encoder",
            action="store_true",
            help="the files' encoder is the model's, although they call it by another name",
        )
    for command in (info, cv, fit, test, predict):
        command.add_argument("data", metavar="DATA", help=DATA_HELP)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    for command in (cv, fit, test, predict):
        command.add_argument("--jobs", type=int, metavar="N", help="threads (default: all cores)")
        command.add_argument("--memory", metavar="SIZE", help="the memory limit, such as 4GB")
    add = cv.add_mutually_exclusive_group().add_argument
    add("--folds", type=int, default=10, metavar="N", help="default: 10")
    add(
        "--fold-column",
        "--leave-out",
        action=_Once,
        metavar="COLUMN",
        help="test on each of its values in turn; or one split, if they are train and test",
    )
    add(
        "--splits",
        nargs="+",
        action="extend",
        metavar="PATH",
        help="splits as CLAM, HIPT, Patho-Bench, PANTHER or STAMP write them, or their folder",
    )
    for command in (cv, test):
        command.add_argument(
            "-o",
            "--output",
            metavar="DIR",
            help="write predictions.csv, metrics.json, report.html and its charts",
        )
        command.add_argument(
            "--by",
            action="append",
            default=[],
            metavar="COLUMN",
            help="also give the metrics for each of its values; may be repeated",
        )
        command.add_argument("--time-unit", metavar="NAME", help="for the charts, such as months")
    for command in (cv, test, predict):
        purpose = "write its probability" if command is predict else "measure AUC"
        command.add_argument(
            "--times", nargs="+", type=float, metavar="T", help=f"for survival: when to {purpose}"
        )
    cv.add_argument("--repeats", type=int, default=1, metavar="N", help="default: 1")
    fit.add_argument("-o", "--output", required=True, metavar="MODEL", help="the file to write")
    add = predict.add_argument
    add("-o", "--output", metavar="CSV", help="for the predictions (default: standard output)")
    add("--instances", metavar="CSV", help="also write the score of every instance")
    add("--heatmaps", metavar="DIR", help="also draw each bag's instance scores, as ID.png")
    add("--geojson", metavar="DIR", help="also write each slide's tiles and scores for QuPath")
    add(
        "--contributions",
        action="store_true",
        help="in those three, each instance's share of the prediction, in place of its score",
    )
    add("--feature-table", metavar="CSV", help="also write the features that matter most")
    add("--slides", metavar="DIR", help="the scans, to draw the heat maps over")
    add("--top-tiles", type=int, default=0, metavar="N", help="with those, the strongest as images")
    add("--mpp", type=float, metavar="MICRONS", help="a pixel's side, where no scan records it")
    add(
        "--tile-size",
        type=float,
        metavar="PIXELS",
        help="default: what the file records, or else the step between tiles",
    )
    for command in (cv, fit):
        _add_learning(command)
    for command in (info, cv, fit, test, predict):
        _add_reading(command)
    return parser


def _add_compare(commands: Any) -> None:
    text = "set finished studies side by side, on the bags that they share"
    command = commands.add_parser(
        "compare", help=text, description=f"{text.capitalize()}.", allow_abbrev=False
    )
    add = command.add_argument
    add("studies", nargs="+", metavar="STUDY", help="a folder that 'cv -o' or 'test -o' wrote")
    add("-o", "--output", metavar="DIR", help="write comparison.csv, comparison.html and its chart")
    add("--pos-label", metavar="LABEL", help="the class that sensitivity is about")
    add("--json", action="store_true", help="print the result as JSON")


def _add_export(commands: Any) -> None:
    text = "write a saved model as an ONNX graph, which runs without fastmil"
    add = commands.add_parser(
        "export", help=text, description=text, allow_abbrev=False
    ).add_argument
    add("model", metavar="MODEL", help="a file that 'fastmil fit' wrote")
    add("-o", "--output", required=True, metavar="FILE", help="such as model.onnx")
    add("--json", action="store_true", help="print the result as JSON")


def _threshold(text: str) -> float | dict[str, float]:
    aim, _, number = text.rpartition("=")
    if not is_numeric(number):
        raise argparse.ArgumentTypeError(f"{text!r} is no probability, nor as in sensitivity=0.95")
    return {aim: float(number)} if aim else float(number)


def _condition(text: str) -> tuple[str, list[str]]:
    column, _, values = text.partition("=")
    if not (column and values):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form COLUMN=A,B")
    return column, values.split(",")


def _add_learning(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("learning").add_argument
    add(
        "--method",
        choices=METHODS,
        default="auto",
        help="keep to one family of models",
    )
    add("--task", choices=TASKS, default="auto", help="default: whole numbers are classes")
    add("--effort", choices=EFFORTS, default="standard", help="default: standard")
    add("--monotone", action="store_true", help="no instance may lower the evidence for a class")
    add("--balanced", action="store_true", help="let a rare class count as much as a common one")
    add(
        "--pos-label",
        metavar="LABEL",
        help="of two classes, the one that thresholds and maps are about",
    )
    add(
        "--threshold",
        type=_threshold,
        metavar="RULE",
        help="a probability, sensitivity=0.95 or specificity=0.9",
    )
    add(
        "--keep-instances",
        action=argparse.BooleanOptionalAction,
        default=False,
        help="whether the model may hold training data (default: no)",
    )
    add("--scoring", metavar="NAME", help="a scikit-learn metric to maximise, such as roc_auc")
    add("--time-budget", type=float, metavar="SECONDS", help="for each fit")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")


def _add_reading(command: argparse.ArgumentParser) -> None:
    """Make a flag of each option of `fastmil.read`. One that is not given is None."""
    group = command.add_argument_group("reading DATA")
    for option in fields(ReadOptions):
        if option.metadata:
            flag = {"action": "once", "default": None, **option.metadata}
            flag["action"] = _Once if flag["action"] == "once" else flag["action"]
            flag |= {"type": _condition} if option.name == "where" else {}
            group.add_argument("--" + option.name.replace("_", "-"), **flag)
