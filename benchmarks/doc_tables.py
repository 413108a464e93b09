"""The tables of the docs, from benchmarks/results. Each public function gives one table's rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from benchmarks.balancing import METHODS
from benchmarks.study import RESULTS
from benchmarks.tables import TARGETS
from cxrfusion.pipeline.storage import read_json
from cxrfusion.report.numbers import spanned

Rows = Iterable[list[str]]  # the first is the heading
_METHODS = {
    "stack": "linear models on three frozen networks and three models of the table, blended",
    "hierarchical": "a head for each decision of the label tree, on film and table, with GAN synthesis",
    "risk": "VGG-16 features and the table, ranked by mutual information, under XGBoost",
    "cascade": "a small CNN for each decision, with SMOTE",
    "joint": "EfficientNet and the table, fused in one network",
    "ensemble": "handcrafted, radiomic and deep features together",
    "logistic": "the baseline: logistic regression on DenseNet121's features and the table",
}
_VALIDATED = {"auroc": 3, "observed_over_expected": 2}  # and their decimals


def _found(name: str) -> dict[str, Any]:
    return read_json(RESULTS / f"{name}.json")


def _span(own: dict[str, float], places: int = 3, key: str = "value") -> str:
    return spanned(own[key], own.get("low", np.nan), own.get("high", np.nan), places)


def _gap(own: dict[str, float], sign: int = 1) -> str:
    text = spanned(sign * own["behind"], *sorted(sign * own[end] for end in ("low", "high")))
    return text if text.startswith("-") else f"+{text}"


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


def _runs(*names: str) -> dict[str, Any]:
    found = _found("cohorts")
    return {name: found[name] for name in names if name in found}


def _scored(*names: str) -> Rows:
    runs = _runs(*names)
    yield ["AUROC", *(f"`{name}`" for name in runs)]
    yield ["Cases", *(f"{own['cases']:,}" for own in runs.values())]
    scores = [own["scores"] for own in runs.values()]
    for approach in dict.fromkeys(["stack", *(name for own in scores for name in own)]):
        yield [f"`{approach}`", *(_span(own[approach]) if approach in own else "" for own in scores)]
    for title, key in (("clearly beats", "better_than"), ("clearly loses to", "worse_than")):
        yield [f"`stack` {title}", *(_listed(own["verdict"][key], own["scores"]) for own in runs.values())]
    yield ["Audit flags", *(", ".join(own["flags"]) or "none" for own in runs.values())]


def _listed(names: list[str], ran: dict[str, Any]) -> str:
    return "all" if len(names) == len(ran) - 1 else ", ".join(f"`{name}`" for name in names) or "none"


def on_films() -> Rows:
    return _scored("kermany", "pooled", "rsna", "cohen", "nih")


def on_outcomes() -> Rows:
    return _scored("cohen-icu", "cohen-survival", "einstein", "einstein-replaced")


def on_records() -> Rows:
    return _scored("physionet", "mimic", "support", "stonybrook")


def headline() -> Rows:
    runs = _runs("kermany", "rsna")
    yield ["AUROC (log loss)", "Method", *(f"`{name}`" for name in runs)]
    for name, method in _METHODS.items():
        page = "hierarchical.md#logistic" if name == "logistic" else f"{name}.md"
        cells = ("{value:.3f} ({log_loss:.3f})".format(**own["scores"][name]) for own in runs.values())
        yield [f"[`{name}`](docs/{page})", method, *cells]


def added_value() -> Rows:
    yield ["Cohort", "Rival", "Its AUROC", "The recommended model's gain"]
    for cohort, run in _runs("physionet", "rsna", "cohen").items():
        for rival, own in run["gains"].items():
            if own["gain"] is not None:
                yield [f"`{cohort}`", f"`{rival}`", f"{own['auroc']:.3f}", _span(own, key="gain")]


def beside_automl() -> Rows:
    yield ["Cohort", "Tool", "AUROC", "`stack`'s lead", "Log loss", "Seconds"]
    for title, own in _found("automl").items():
        cohort, tool = title.replace("stack", "`stack`").split(": ")
        lead = _gap(own) if "behind" in own else ""
        yield [f"`{cohort}`", tool, f"{own['auroc']:.3f}", lead, f"{own['log_loss']:.3f}", f"{own['seconds']:.0f}"]


def fusion() -> Rows:
    yield ["Simulated setting", "AUROC on both", "AUROC alone", "Gain"]
    for title, own in _found("fusion").items():
        yield [title, f"{own['auroc_both']:.3f}", f"{own['auroc_alone']:.3f}", _gap(own)]


def validation() -> Rows:
    yield ["Patients", "Cases", "AUROC", "Observed over expected, `viral`", "Log loss"]
    for title, own in _found("validation").items():
        spans = (_span(own[key], digits) if key in own else "" for key, digits in _VALIDATED.items())
        yield [title, f"{own['cases']:,}", *spans, f"{own['log_loss']['value']:.3f}"]
