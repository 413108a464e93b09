"""The report of a validation."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from cxrfusion.evaluation.added_value import AddedValue
from cxrfusion.evaluation.characteristics import profile_rows
from cxrfusion.evaluation.pooled import Pooled
from cxrfusion.evaluation.results import CALIBRATION, Span
from cxrfusion.models.manifest import Recalibration
from cxrfusion.pipeline.errors import listed
from cxrfusion.prediction.new_cases import NewCases
from cxrfusion.prediction.predict import UNLIKE_FILM, Prediction
from cxrfusion.prediction.recalibration import FOLDS
from cxrfusion.report import tables
from cxrfusion.report.blocks import Block, Document, Facts, Picture, Table, Text
from cxrfusion.report.flow import Step, row_reasons
from cxrfusion.report.manuscript import METHODS
from cxrfusion.report.numbers import counted, fixed, span
from cxrfusion.report.printing import reference_leaf
from cxrfusion.report.reliability import calibration_figure
from cxrfusion.report.sections.cohort import flow_blocks
from cxrfusion.report.sections.comparison import gain_blocks
from cxrfusion.report.sections.elsewhere import validation_sections
from cxrfusion.report.style import short
from cxrfusion.report.verdict import absent_classes, gain_words, miscalibration
from cxrfusion.report.wording import MEASURES, SMD, WILSON, interval_words, reasons_words, said

_ENOUGH = 100  # patients with the class, and without: the usual rule of thumb for a validation
_MANY_UNLIKE = 0.2  # of the films


@dataclass(frozen=True)
class Recalibrated:
    step: Recalibration  # on all the cases
    after: dict[str, Span]  # the log loss and CALIBRATION. This and `pooled` are cross-validated
    pooled: Pooled


@dataclass(frozen=True)
class ValidationRun:
    new: NewCases
    recalibrated: Recalibrated | str  # a text is why not
    gains: dict[str, AddedValue]
    prediction: Prediction


def _lead(run: ValidationRun) -> str:
    new, found = run.new, run.new.validation
    who = f"On {counted(found.cases, 'case')} of {counted(found.patients, 'patient')} from '{new.cases.cohort}'"
    lines = [
        f"{who}, the AUROC is "
        f"{span(found.auroc)}{', which is not clearly better than chance' * (found.auroc.low <= 0.5)}."
    ]
    if found.auroc.high < 0.5:
        return f"{lines[0]} It is clearly worse: check that the description has not swapped the classes."
    focus = "the mean over the findings" if new.cases.findings else f"'{new.cases.focus}'"
    lines += miscalibration(found, new.cases) or [
        f"For {focus}, observed over expected is {span(found.observed_over_expected, 2)}, and the calibration slope "
        f"{span(found.calibration_slope, 2)}."
    ]
    lines += [
        f"{'The slope is' if pd.notna(found.auroc.value) else 'The AUROC and the slope are'} undefined, because "
        f"{found.undefined}."
    ] * bool(found.undefined)
    lines += [
        gain_words(name, each, new.model.manifest.approach) for name, each in run.gains.items() if not each.undefined
    ]
    if isinstance(better := run.recalibrated, Recalibrated) and miscalibration(found, new.cases):
        before, after = (each["log_loss"].value for each in (found.scores, better.after))
        lines.append(
            "Recalibration would bring observed over expected to "
            f"{fixed(better.after['observed_over_expected'].value, 2)}, and the log loss from {fixed(before)} to "
            f"{fixed(after)}, in cross-validation."
        )
    return " ".join(lines)


def _cautions(run: ValidationRun) -> str:
    new, found, prediction = run.new, run.new.validation, run.prediction
    fewest = min(
        (
            min(each.patients, new.cases.patients(new.labelled.cases) - each.patients)
            for key, each in found.classes.items()
            if key in new.cases.focus_classes
        ),
        default=0,
    )
    unlike = prediction.rows["note"].str.contains(UNLIKE_FILM, regex=False).mean()
    manifest, censored = new.model.manifest, found.cases - len(new.labelled.cases)
    where, here = (each.targets[manifest.target].where for each in (manifest.description, new.cases.description))
    reasons = reasons_words(new.excluded)
    return said(
        {
            f"The scores leave out {new.rows - found.cases:,} of the {new.rows:,} rows: {reasons}.": reasons,
            absent_classes(found): absent_classes(found),
            f"Follow-up ended before the horizon in {counted(censored, 'case')}.": new.cases.horizon and censored,
            (
                f"The training patients were chosen by {listed(list(where))}, and these by nothing. Give this "
                "cohort's target a 'where' too, unless you mean to try the model on others."
            ): where and not here,
            "This model was recalibrated, so a class's share in training means its share among the patients of the "
            "recalibration, except in Table 1.": manifest.recalibrations,
            f"The rarer outcome has only {counted(fewest, 'patient')}; a validation usually wants {_ENOUGH}.": (
                fewest < _ENOUGH
            ),
            f"{unlike:.0%} of the films are unlike the training films.": unlike > _MANY_UNLIKE,
            f"No row has a value for {listed(prediction.empty_columns)}.": prediction.empty_columns,
            (
                "This model is from a version that kept neither thresholds nor a description of its patients. Train it "
                "again for those."
            ): not new.model.development.thresholds,
            "The model or these patients are simulated, so the scores are evidence of nothing.": new.cases.simulated,
        }
    )


def in_words(run: ValidationRun) -> list[str]:
    return [
        f"Model: {run.prediction.origin}.",
        _lead(run),
        *filter(None, [_cautions(run)]),
        *run.prediction.remarks,
    ]


def _verdict(run: ValidationRun) -> list[Block]:
    found, manifest = run.new.validation, run.new.model.manifest
    facts = {
        "Cohort": (counted(found.patients, "patient"), counted(found.cases, "case")),
        "Model": (manifest.approach, manifest.origin.partition(", ")[2]),
    }
    for key, places in (("auroc", 3), *((each, 2) for each in CALIBRATION)):
        own, title = getattr(found, key), tables.heading(key)
        facts[title[0].upper() + title[1:]] = fixed(own.value, places), interval_words(own.low, own.high, places)
    return [
        Facts(facts),
        Text(_lead(run), "lead"),
        *[Text(_cautions(run), "caution")] * bool(_cautions(run)),
    ]


def _patients(new: NewCases) -> list[Block]:
    cases, found, development = new.cases, new.validation, new.model.development
    steps = [
        Step("rows in the table", new.rows, row_reasons(new.excluded)),
        Step("cases", len(cases), kinds=cases.counts),
    ]
    shares = np.mean([[model.shares for model in models] for models, _ in new.model.folds], axis=0)
    rows: list[dict[str, Any]] = [
        {
            "characteristic": name,
            "summary": "share of cases",
            "training": f"{shares[at]:.1%}",
            "here": f"{found.classes[name].observed:.1%}",
        }
        for name, at in cases.classes.items()
        if name in found.classes
    ]
    profiles = development.profiles_among(cases, new.table, np.arange(len(cases)))
    for name in pd.Series(found.differences, dtype=float).sort_values(ascending=False, kind="stable").index:
        pair = {"training": development.patients[name], "here": profiles[name]}
        head, *others = profile_rows(name, pair, pair["training"])
        missing = {f"missing {'in ' * (key != 'here')}{key}": f"{each.missing:.1%}" for key, each in pair.items()}
        rows += [head | missing | {"SMD": fixed(found.differences[name], 2)}, *others]
    caption = (
        f"These patients beside the training ones, by the first case of each, from the largest difference down. {SMD}"
    )
    return [*flow_blocks({"Rows": steps}, cases.simulated), Table("table1", caption, tables.titled(pd.DataFrame(rows)))]


def _recalibration(run: ValidationRun) -> list[Block]:
    new, found, cases = run.new, run.recalibrated, run.new.cases
    if isinstance(found, str):
        return [Text(f"The model cannot be recalibrated to these patients: {found}.")]
    both = {"as saved": dict(new.validation) | new.validation.scores, "recalibrated": found.after}
    scores = {
        name: {key: span(each[key], 2 if key in CALIBRATION else 3) for key in found.after}
        for name, each in both.items()
    }
    curves = [
        calibration_figure(
            short(name),
            cases.simulated,
            {"recalibrated": found.pooled.of_class(*at), "as saved": new.labelled.of_class(*at)},
            cases.groups,
        )
        for name, at in cases.focus_classes.items()
    ]
    first = reference_leaf(cases)
    fitted = [
        {
            "class": name,
            "against": asked.leaf_names[first],
            "slope": each.slope,
            "offset": each.offsets[leaf] - each.offsets[first],
        }
        for asked, each in zip(cases.questions, found.step.calibrations, strict=True)
        for leaf, name in enumerate(asked.leaf_names)
        if leaf != first
    ]
    how = (
        f"Each case was recalibrated on the other patients, in {FOLDS} folds. That shows how it would do here, "
        "and is no longer an external validation."
    )
    return [
        Table(
            "recalibrated",
            f"Before and after recalibration, with 95% intervals. {how}",
            tables.listing(scores, "model", scores["as saved"]),
        ),
        Picture(
            "recalibrated",
            "Calibration before and after recalibration. The band is the latter's.",
            [each for each in curves if each],
        ),
        Table(
            "recalibration",
            "The recalibration on all these patients: the new log odds are the offset, plus the slope times the "
            "old. The option --recalibrate saves a model with it.",
            pd.DataFrame(fitted),
        ),
    ]


def _methods(run: ValidationRun) -> list[Block]:
    new, model = run.new, run.new.model
    known = {"a film": len(model.reference.seen), "the values of a row": model.reference.rows}
    signs = " or ".join(text for text, is_kept in known.items() if is_kept)
    text = said(
        {
            (
                f"The model ({run.prediction.origin}) was applied unchanged to the cohort '{new.cases.cohort}', "
                "whose files were read by the same code as the training cohort's."
            ): True,
            (
                f"Patients who shared {signs} with the training data were left out. Other overlap could not be seen, "
                "since the model keeps no ids."
            ): signs,
            "Censored cases were allowed for by weights from the Kaplan-Meier curve of censoring.": new.cases.horizon,
            (f"95% intervals come from {new.parameters.evaluation.resamples:,} bootstrap resamples of patients."): True,
            WILSON: True,
            MEASURES: True,
            "The thresholds for a sensitivity or a specificity were those saved with the "
            "model.": model.development.thresholds,
            (
                "Recalibration fitted one slope, and an offset for each class, to the log probabilities, and was "
                f"scored by {FOLDS}-fold cross-validation."
            ): isinstance(run.recalibrated, Recalibrated),
            f"The software was cxrfusion {version('cxrfusion')}, with the seed {new.parameters.seed}.": True,
        }
    )
    return [Text(text)]


def document(run: ValidationRun) -> Document:
    new, manifest = run.new, run.new.model.manifest
    name = manifest.approach
    sections = {
        "Verdict": _verdict(run),
        "Cohort": _patients(new),
        **validation_sections({name: new.validation}, {name: new.labelled}, new.cases, manifest.decision),
        "Added value": gain_blocks(name, run.gains, new.cases.simulated),
        "Recalibration": _recalibration(run),
        METHODS: _methods(run),
    }
    return Document.of(f"Validation of {name}: {new.cases.title}", new.cases.simulated, sections)
