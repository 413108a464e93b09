"""cxrfusion predict."""

import re
from pathlib import Path
from typing import Any

from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.git import keep_out_of_git
from cxrfusion.pipeline.records import write_metrics
from cxrfusion.pipeline.storage import write_csv
from cxrfusion.prediction.model import predict
from cxrfusion.prediction.predict import HEADER
from cxrfusion.report.numbers import spanned

_MOST_NOTES = 10
_SCORES = rb'{\s*"simulated": '  # how the file of scores begins


def _require_free(path: Path, opening: bytes) -> None:
    """Only an empty file, or an earlier output of this command, is ever replaced."""
    if not path.exists():
        return
    if path.is_file():
        with path.open("rb") as file:
            if re.match(rb"\Z|" + opening, file.read(2**16)):
                return
    raise InputError(f"--out would replace {path}, which is no earlier prediction. Name a new CSV file.")


def _print_scores(scores: dict[str, Any], path: Path) -> None:
    if "intervals" in scores:
        area = scores["intervals"]["auroc"]
        print(f"{path}: AUROC {spanned(scores['auroc'], **area)} on {scores['cases']} labelled cases.")
    else:
        print(f"{path}: {scores['undefined']}.")
    if left_out := scores["rows"] - scores["cases"]:
        print(f"The scores leave out {left_out} of the {scores['rows']} rows:")
    for reason, count in scores["excluded"].items():
        if reason.startswith("row: "):
            print(f"  {count:>6}  {reason.removeprefix('row: ')}")


def run(model: Path, table: Path | None, out: Path, **options: Any) -> None:
    scores_file = out.with_suffix(".metrics.json")
    if table and out.resolve() == table.resolve():
        raise InputError(f"--out is {out}, which is the table itself. Name a new CSV file.")
    if out.suffix.lower().startswith(".xls"):
        raise InputError(f"--out is {out}, but the predictions are a CSV file. Name one that ends in .csv.")
    _require_free(out, HEADER)
    _require_free(scores_file, _SCORES)
    keep_out_of_git(out)

    found = predict(model, table, **options)
    write_csv(out, found.rows)
    print(f"Model: {found.origin}.")
    print(f"{out}: {found.rows['predicted'].count()} of {len(found.rows)} rows got a prediction.")
    # A cell's own text is left off, so that its column's notes are counted together.
    notes = (
        found.rows["note"].str.replace(r" '.*?'(?=; |$)", "", regex=True).str.split("; ").explode().replace("", None)
    )
    for note, count in notes.value_counts().head(_MOST_NOTES).items():
        print(f"  {count:>6}  {note}")
    for remark in found.remarks:
        print(remark)
    if empty := found.empty_columns:
        print(f"No row has a value in {len(empty)} of the model's columns: {listed(empty, _MOST_NOTES)}")
    if found.scores is None:
        scores_file.unlink(missing_ok=True)  # it would describe an earlier table
    else:
        write_metrics(scores_file, found.scores, found.simulated)
        _print_scores(found.scores, scores_file)
