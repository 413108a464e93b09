"""cxrfusion draft: write a first description of a cohort. It goes into git, so it holds no patient's data."""

import json
import re
from pathlib import Path

from cxrfusion.cohort.ledger import MIN_SHARED
from cxrfusion.cohort.survey import Survey, survey
from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.layout import Layout
from cxrfusion.pipeline.storage import write_text

_MEANINGS = {
    "table": "",
    "images": "searched recursively",
    "masks": "lung masks, by the film's stem",
    "patient": "a patient's rows always stay in one fold",
    "film": "the film's path, name or stem",
    "time": "films are matched on PatientID, within 48 hours of this",
    "view": "only frontal films are kept",
    "site": "for the audit, subgroups and split.external",
}


def _quoted(text: str) -> str:
    is_plain = re.fullmatch(r"[A-Za-z][\w./-]*( [\w./-]+)*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _classes(found: Survey) -> list[str]:
    lines, taken = [], {"root"}
    for spelling, patients in found.spellings.items():
        name = re.sub(r"\W+", "_", spelling.casefold()).strip("_") or "class"
        while name in taken:
            name += "_"
        taken.add(name)
        entry = f"{_quoted(name)}: [{_quoted(spelling)}]"
        lines.append(
            f"# {entry}  # looks like no label" if spelling in found.placeholders else f"{entry}  # {patients} patients"
        )
    if found.rare_spellings:
        lines.append(
            f"# {found.rare_spellings} more, of under {MIN_SHARED} patients each, are left "
            "out; `cxrfusion check` lists them."
        )
    return lines


def description_text(found: Survey, name: str) -> str:
    lines = [f"# A draft: every line is a guess. Correct it, then run `cxrfusion check {name}`."]
    for key, meaning in _MEANINGS.items():
        lines += (
            [f"{key}: {_quoted(found.roles[key])}{f'  # {meaning}' if meaning else ''}"] if key in found.roles else []
        )
    if found.doubtful_dates:
        lines.append("# dates: day_first  # the dates fit both orders: keep this line, or write month_first")
    if any(found.features.values()):
        lines.append("features:  # the models see these columns and no others")
    for kind, names in found.features.items():
        lines += [f"  {kind}:", *(f"    - {_quoted(each)}" for each in names)] if names else []
    lines += ["# Left out of the features:"] if found.left_out else []
    lines += [f"#   {column}: {reason}" for column, reason in found.left_out.items()]
    lines += ["targets:", "  diagnosis:", f"    column: {_quoted(found.roles['label'])}"]
    lines += ["    classes:  # nest these to make a tree, such as pneumonia: {bacterial: [...], viral: [...]}"]
    return "\n".join([*lines, *(f"      {each}" for each in _classes(found)), ""])


def run(name: str) -> None:
    layout = Layout(Path())
    path = layout.cohorts / f"{name}.yaml"
    if path.exists():
        raise InputError(f"{path} exists, and is never overwritten. Move it away to get a new draft.")
    text = description_text(survey(layout.raw / name), name)
    write_text(path, text)
    print(f"Wrote {path}. Read it, above all the label and the features, then run `cxrfusion check {name}`.")
