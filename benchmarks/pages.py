"""Sets the tables of the docs from benchmarks/results: `python -m benchmarks.pages`.

A table stands between `<!-- NAME -->` and `<!-- end -->`, where NAME is a function here.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from benchmarks.balancing import METHODS
from benchmarks.study import RESULTS, ROOT
from benchmarks.tables import TARGETS
from cxrfusion.pipeline.storage import read_json, write_text

Rows = Iterable[list[str]]  # the first is the heading


def _found(name: str) -> dict[str, Any]:
    return read_json(RESULTS / f"{name}.json")


def _gap(own: dict[str, float], sign: int = 1) -> str:
    low, high = sorted(sign * own[end] for end in ("low", "high"))
    return f"{sign * own['behind']:+.3f} ({low:.3f} to {high:.3f})"


def _beside_rivals(design: str) -> Rows:
    found = _found("tables")
    yield ["AUROC (log loss)", *(f"`{cohort}`" for cohort in TARGETS), "Mean", "Seconds in all"]
    tools = {
        name: [found[f"{cohort}, {design}: {name}"] for cohort in TARGETS]
        for name in ("stack", "CatBoost", "AutoGluon")
    }
    for name, own in tools.items():
        scores = np.array([[each["auroc"], each["log_loss"]] for each in own])
        cells = (f"{area:.3f} ({loss:.3f})" for area, loss in [*scores, scores.mean(axis=0)])
        yield [name.replace("stack", "`stack`"), *cells, f"{sum(each['seconds'] for each in own):.0f}"]
    for name in ("CatBoost", "AutoGluon"):
        yield [f"`stack` less {name}", *map(_gap, tools[name]), "", ""]


def tables_in_folds() -> Rows:
    return _beside_rivals("five folds")


def tables_last_third() -> Rows:
    return _beside_rivals("last third")


def films() -> Rows:
    yield ["Trained on", "AUROC", "KID", "AUROC, by EfficientNet", "KID, by EfficientNet", "Copies", "Seconds to fit"]
    for title, own in _found("films").items():
        cells = (f"{own[f'auroc_{trunk}']:.3f} | {own[f'kid_{trunk}']:.2f}" for trunk in ("resnet", "efficientnet"))
        yield [
            title,
            *cells,
            *(["", ""] if title.startswith("real") else [str(own["copies"]), f"{own['seconds']:.0f}"]),
        ]


def _designs() -> Iterable[tuple[str, str, str]]:
    for key in _found("balancing"):
        if key.endswith(": gan"):
            cohort, patients = key.removesuffix(": gan").split(", ")
            yield key.removesuffix("gan"), f"`{cohort}`", patients


def balancing() -> Rows:
    found = _found("balancing")
    yield ["Cohort", "Patients of the focus class", *(f"`{method}`" for method in METHODS)]
    for key, *names in _designs():
        yield [*names, f"{found[key + 'none']['auroc']:.3f}", *(_gap(found[key + each], -1) for each in METHODS[1:])]


def utility() -> Rows:
    found = _found("balancing")
    yield ["Cohort", "CTGAN's rows", "Real rows", "Copies", "CGAN's films", "Real films", "Copies"]
    for key, cohort, patients in _designs():
        both = (found.get(key + gan) for gan in ("ctgan", "cgan"))
        cells = ("{synthetic_only:.3f} | {real_only:.3f} | {copies}".format(**own) if own else " | | " for own in both)
        if patients == "all":
            yield [cohort, *cells]


def _set(marked: re.Match) -> str:
    heading, *rows = globals()[marked[1]]()
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([f"<!-- {marked[1]} -->", lines[0], "|---" * len(heading) + "|", *lines[1:], "<!-- end -->"])


def filled(text: str) -> str:
    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", _set, text, flags=re.DOTALL)


PAGES = [ROOT / "README.md", ROOT / "docs/results.md"]

if __name__ == "__main__":
    for page in PAGES:
        write_text(page, filled(page.read_text("utf-8")))
