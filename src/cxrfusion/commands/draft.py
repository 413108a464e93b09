"""cxrfusion draft: write a first description of a cohort. It goes into git, so it holds no patient's data."""

import re
from pathlib import Path
from typing import Any

from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.survey.columns import OUTCOME
from cxrfusion.cohort.survey.folder import Survey, survey
from cxrfusion.cohort.survey.roles import classes_in
from cxrfusion.cohort.text import SEVERAL, fold_label
from cxrfusion.pipeline.documents import quoted
from cxrfusion.pipeline.errors import InputError, listed
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import write_text

_MEANINGS = {
    "table": "",
    "encoding": "",
    "images": "searched recursively",
    "masks": "lung masks, by the film's stem",
    "patient": "a patient's rows always stay in one fold",
    "patient_pattern": "its group is the patient, in the film's path",
    "film": "the film's path, name or stem",
    "time": "films and measurements are matched on the patient, in a window about this",
    "view": "only frontal films are kept",
    "site": "for the audit, subgroups and split.external",
}
_QUESTIONS = {
    "table": "Is {} the table of cases? The folder has others.",
    "images": "Which column names the films in {}? They have no PatientID, so add it as `film`.",
    "patient": "Is {} the person's id, and not a visit's or a film's?",
    "patient_pattern": "Do the paths tell the patient? Without the right `patient_pattern`, folds may share patients.",
    "time": "Is {} the time at which a case starts?",
    "label": "Is {} what you want to predict?",
}


_WINDOW = "The window ends at the time of the prediction. Are it, and any unit, right?"
_UNTIMED = "No column of times was found, so every value is used. Were all taken before the prediction?"


def _questions(found: Survey) -> dict[str, str]:
    return {
        key: _QUESTIONS[key].format(quoted(found.keys.get(key, "")))
        + (f" Other candidates: {listed(list(map(quoted, others)), 8)}" if others else "")
        for key, others in found.doubts.items()
    }


def _classes(found: Survey) -> list[str]:
    lines, taken, classes = [], {"root"}, classes_in(found.spellings)
    for spelling, patients in found.spellings.items():
        name = re.sub(r"\W+", "_", re.sub("^-", "minus ", fold_label(spelling))).strip("_")[:60] or "blank"
        while name in taken:
            name += "_"
        taken.add(name)
        entry = f"{quoted(name)}: {quoted([spelling])}"
        lines.append(
            f"{entry}  # {patients} {'patients' if 'table' in found.keys else 'films'}"
            if spelling in classes
            else f"# {entry}  # looks like no label"
        )
    if found.rare_spellings:
        lines.append(
            f"# {found.rare_spellings} more, mostly of under {MIN_SHARED} patients each, are left "
            "out; `cxrfusion check` lists them."
        )
    if any(map(SEVERAL.search, classes)):
        lines.append("# A cell may hold several findings. To predict each, replace `classes` by `findings: [A, B]`.")
        lines.append('# Or a spelling such as "*Pneumonia*" takes all the cells that contain one.')
    return lines


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{key}: {quoted(each)}' for key, each in value.items())}}}"
    return quoted(value)


def _further(found: Survey) -> list[str]:
    lines = ["# join:  # to use these tables' columns too"] * bool(found.joins)
    lines += [f"#   - {_written({'table': path, 'key': found.keys['patient']})}" for path in found.joins]
    lines += ["measurements:  # each test's first, last, min, max, mean and count become features"] * bool(
        found.measurements
    )
    for entry in found.measurements:
        lines.append(f"  # CHECK: {_WINDOW if 'window_hours' in entry else _UNTIMED}")
        for number, (key, value) in enumerate(entry.items()):
            text = f"[{', '.join(value)}]" if key == "window_hours" else _written(value)
            lines.append(f"  {' ' if number else '-'} {key}: {text}")
    return lines


def description_text(found: Survey, name: str) -> str:
    asked = {key: [f"# CHECK: {question}"] for key, question in _questions(found).items()}
    lines = [f"# A draft: every line is a guess. Correct it, then run `cxrfusion check {name}`."]
    for key, meaning in _MEANINGS.items():
        lines += asked.get(key, ())
        if key in found.keys:
            lines += [f"{key}: {quoted(found.keys[key])}{f'  # {meaning}' if meaning else ''}"]
    if found.doubtful_dates:
        lines.append("# dates: day_first  # the dates fit both orders: keep this line, or write month_first")
    lines += _further(found)
    lines += ["missing:  # these look like codes for no value"] if found.codes else []
    lines += [f"  {quoted(each)}: [{', '.join(f'{code:.15g}' for code in own)}]" for each, own in found.codes.items()]
    if any(found.features.values()):
        lines.append("features:  # the models see these columns and no others")
    for kind, names in found.features.items():
        lines += [f"  {kind}:", *(f"    - {quoted(each)}" for each in names)] if names else []
    lines += ["# Left out of the features:"] if found.left_out else []
    lines += [f"#   {quoted(column)}: {reason}" for column, reason in found.left_out.items()]
    is_outcome = re.search(OUTCOME, " ".join([str(found.keys.get("label")), *found.spellings]).casefold())
    lines += [
        "targets:",
        f"  {'outcome' if is_outcome else 'diagnosis'}:",
        *(f"    {each}" for each in asked.get("label", ())),
    ]
    lines += [f"    column: {quoted(found.keys['label'])}"] if "label" in found.keys else []
    lines += ["    classes:  # nest these to make a tree, such as pneumonia: {bacterial: [...], viral: [...]}"]
    return "\n".join([*lines, *(f"      {each}" for each in _classes(found)), ""])


def run(name: str, patient: str | None, label: str | None, encoding: str | None) -> None:
    layout = Layout(Path())
    path = layout.cohorts / f"{name}.yaml"
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten. Move it away to get a new draft.")
    found = survey(layout.raw / name, patient, label, encoding)
    write_text(path, description_text(found, name))
    print(f"Wrote {path}. Read it, above all the label and the features, then run `cxrfusion check {name}`.")
    if found.passed_over:
        print(f"It takes the classes from the folders, since the table could not be used: {found.passed_over}")
    for reason, count in found.unread.items():
        print(f"{count} file(s) will be left out, each an {reason}.")
    for question in _questions(found).values():
        print(f"  {question}")
    if found.doubts.keys() & {"patient", "label"}:
        print("If not, delete the draft, and name the right column with --patient or --label.")
