"""The `cxrfusion` command. Each command's module is imported only when it is run."""

import argparse
import importlib
from importlib.metadata import version
from pathlib import Path

from cxrfusion.commands.stage import own_process


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "cxrfusion",
        description="From a clinical table and chest films to compared models. Run the "
        "pipeline itself with `dvc repro`.",
    )
    parser.add_argument("--version", action="version", version=version("cxrfusion"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary)

    command("init", "make a ready DVC project, or bring one up to date").add_argument(
        "folder", type=Path, metavar="DIR"
    )
    draft = command("draft", "write a first cohorts/NAME.yaml from the files in data/raw/NAME")
    draft.add_argument("name", metavar="NAME")
    draft.add_argument("--patient", metavar="COLUMN", help="the column that says who the patient is")
    draft.add_argument("--label", metavar="COLUMN", help="the column to predict")
    draft.add_argument("--encoding", help="of a text file that is not UTF-8, UTF-16 or Windows-1252")
    command("check", "read a cohort, train nothing, and list every problem").add_argument("name", metavar="NAME")
    command("preset", "write the papers' own settings into params.yaml").add_argument("name", choices=["paper"])
    command("weights", "save the weights that params.yaml needs, for a machine without a network").add_argument(
        "folder", type=Path, metavar="DIR"
    )

    ablate = command("ablate", "vary one approach's parts in DVC experiments, and compare them")
    ablate.add_argument("--approach", metavar="NAME", help="the approach to vary, if not the usual one")
    ablate.add_argument("--only", nargs="+", metavar="FACTOR", help="such as modalities, site, backbone or synthesis")
    ablate.add_argument("--full", action="store_true", help="every combination, not one factor at a time")

    def with_model(name: str, summary: str) -> argparse.ArgumentParser:
        own = command(name, summary)
        own.add_argument("model", type=Path, metavar="MODEL", help="such as data/models/NAME")
        own.add_argument("--weights", type=Path, metavar="DIR", help="pretrained weights, instead of the hub")
        own.add_argument("--trusted", action="store_true", help="let the model run classes from any package")
        own.add_argument(
            "--same-units",
            action="append",
            default=[],
            metavar="COLUMN",
            help="its unit is right, however far its values lie",
        )
        return own

    validate = with_model("validate", "score a model folder on a labelled cohort, and write a report")
    validate.add_argument("name", metavar="NAME", help="the cohort that cohorts/NAME.yaml describes")
    validate.add_argument(
        "--recalibrate", type=Path, metavar="DIR", help="save a copy here, recalibrated to the cohort"
    )

    predict = with_model("predict", "score new patients with a model folder")
    predict.add_argument("--table", type=Path, help="laid out like the training cohort's")
    predict.add_argument("--images", type=Path, metavar="DIR", help="the films, if the model sees films")
    for name in ("--measurements", "--join"):
        predict.add_argument(name, type=Path, nargs="+", default=[], metavar="FILE", help="if not beside the table")
    predict.add_argument("--cohort", metavar="NAME", help="instead, the files that cohorts/NAME.yaml describes")
    predict.add_argument("--out", type=Path, required=True, metavar="CSV")
    predict.add_argument("--masks", type=Path, metavar="DIR", help="lung masks, if training had them")
    predict.add_argument("--grad-cam", type=Path, metavar="DIR", help="write a map on each case's film here")
    predict.add_argument("--coverage", type=float, default=0.9, help="of the conformal sets (default: %(default)s)")
    predict.add_argument("--fold", help="use one fold's model, such as repeat0-fold2, instead of the mean")
    predict.add_argument(
        "--why",
        type=int,
        nargs="?",
        const=5,
        default=0,
        metavar="N",
        help="list the values that moved each prediction most",
    )
    predict.add_argument("--dates", choices=["day_first", "month_first"])
    predict.add_argument("--decimal", choices=["point", "comma"])
    predict.add_argument("--sheet", help="of a workbook")
    predict.add_argument("--encoding", help="of a text file that is not UTF-8, UTF-16 or Windows-1252")
    return parser


def main(arguments: list[str] | None = None) -> None:
    options = vars(_parser().parse_args(arguments))
    with own_process():
        importlib.import_module(f"cxrfusion.commands.{options.pop('command')}").run(**options)
