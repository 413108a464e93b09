"""cxrfusion predict."""

from pathlib import Path
from typing import Any

from cxrfusion.core.errors import InputError
from cxrfusion.core.storage import write_csv, write_metrics
from cxrfusion.prediction.predict import predict


def run(model: Path, table: Path, out: Path, **options: Any) -> None:
    if out.is_dir() or out.resolve() == table.resolve():
        raise InputError(f"--out is {out}, which is a folder or the table itself. Name a new CSV file.")
    found = predict(model, table, **options)
    write_csv(out, found.rows)
    print(f"{out}: {found.rows['predicted'].count()} of {len(found.rows)} rows scored.")
    for note, count in found.rows["note"].str.split("; ").explode().replace("", None).value_counts().head(10).items():
        print(f"  {count:>6}  {note}")
    path, scores = out.with_suffix(".metrics.json"), found.scores
    if scores is None:
        path.unlink(missing_ok=True)  # it would describe an earlier table
        return
    write_metrics(path, scores, found.simulated)
    if scores["cases"]:
        area = scores["intervals"]["auroc"]
        print(
            f"{path}: AUROC {scores['auroc']:.3f} ({area['low']:.3f} to {area['high']:.3f}) on "
            f"{scores['cases']} labelled cases."
        )
    else:
        print(f"{path}: {scores['undefined']}.")
