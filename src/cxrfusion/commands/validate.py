"""cxrfusion validate."""

from pathlib import Path
from typing import Any

from cxrfusion.study import Study


def run(model: Path, name: str, recalibrate: Path | None, **options: Any) -> None:
    found = Study(Path.cwd()).validate(model, name, recalibrate=recalibrate, **options)
    print(found.verdict, f"The report is {found.report}, with metrics.json and predictions.csv beside it.", sep="\n")
    if recalibrate:
        print(f"The recalibrated model is {recalibrate}.")
