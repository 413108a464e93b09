"""What to do about rows and files that were left out. It names patients and files, so it is for the terminal only."""

import pandas as pd

from cxrfusion.cohort import eligibility
from cxrfusion.cohort.assembly import Assembly
from cxrfusion.cohort.films import faults, matching
from cxrfusion.cohort.films.namesakes import MISFILED
from cxrfusion.cohort.ledger import UNLISTED
from cxrfusion.cohort.tables.ids import id_key
from cxrfusion.pipeline.errors import listed

_EXAMPLES = 3
# By how the reason starts. An exclusion without an entry is what the description asks for.
_FIXES = {
    matching.NOT_FOUND: "Add the file, correct its name in the table, or name another column as 'film'.",
    matching.AMBIGUOUS: "Give the film's path in the 'film' column.",
    matching.UNPAIRED: "Name a 'time' or a 'film' column.",
    matching.UNNAMED: "Fill in the film's name.",
    matching.NO_USABLE_FILM: "Name the column with the films' PatientID as 'patient', or with their names as 'film'.",
    matching.UNMATCHED: "Add its row, if it belongs to the cohort.",
    matching.OUTSIDE_WINDOW: "Check the times and 'dates', or widen 'window_hours'.",
    matching.NO_TIME: "Write the time as a whole date.",
    matching.AFTER_ROW: "If the prediction may wait for the film, say for how long, as in `window_hours: [-48, 6]`.",
    matching.EVENT_DAY: "Give the event its time of day, or add `keep_event_day: true` to the target.",
    eligibility.UNPLACED: "Give the row and its event a readable time.",
    MISFILED: "Correct the film's name in the table.",
    **dict.fromkeys(
        [faults.SEEN_LATERAL, faults.SEEN_OTHER],
        "The report shows each. If one is misjudged, list it under 'trusted_films'.",
    ),
    faults.OTHER_FORMAT: "Convert them to DICOM, PNG or TIFF.",
    faults.NO_DECODER: "Install it, if its GPL licence suits you.",
    **dict.fromkeys([faults.UNREADABLE, faults.BLANK], "Export the film again."),
    UNLISTED: "List the spelling under 'classes', if it belongs to one.",
    eligibility.NO_LABEL: "Fill in the label, if it is known.",
    eligibility.NO_FOLLOW_UP: "Fill in the time to the event, or to the last contact.",
    eligibility.TWO_LABELS: "Correct the label.",
    eligibility.NO_ID: "Fill in the id.",
}


def _other_side(assembly: Assembly, reason: str, first: pd.Series) -> str:
    """For a row that matched nothing: what it has, and what there was to match."""
    if reason == UNLISTED and assembly.target:
        return f"The description lists {listed([repr(each) for each in assembly.target.leaf_of_spelling])}. "
    headers = list(assembly.archive.headers.values()) if assembly.archive else []
    films = [each for each in headers if each.is_usable] or headers
    own = [each for each in films if id_key(each.patient) == id_key(first["patient"])]
    if reason == matching.NOT_FOUND:
        return f"The folder has names such as '{films[0].name}'. "
    if reason == matching.NO_USABLE_FILM and not any(
        id_key(each.patient) == id_key(first["patient"]) for each in headers
    ):
        stated = f"the PatientID '{films[0].patient}'" if films[0].patient else "no PatientID"
        return f"Line {first['line']} has the id '{first['patient']}', while {films[0].name} has {stated}. "
    if own and reason in (matching.OUTSIDE_WINDOW, matching.AFTER_ROW):
        time = assembly.rows.at[first["line"], "time"]
        return f"Line {first['line']} is from {time}, while {own[0].name} is from {own[0].time or 'no stated time'}. "
    return ""


def advice(assembly: Assembly) -> list[str]:
    """A sentence or two for each reason that the user may want to mend."""
    timed = assembly.summaries
    lines = [*assembly.table.notes, *timed.notes]
    if timed.wordy:
        lines.append(
            f"{len(timed.wordy)} test(s) left out, whose results are no numbers: {listed(timed.wordy)}. To use one, "
            "give each of its words a number under 'values'."
        )
    for (kind, reason), group in assembly.ledger.exclusions.groupby(["kind", "reason"]):
        if not (fix := next((text for part, text in _FIXES.items() if reason.startswith(part)), None)):
            continue
        if reason == UNLISTED:
            spelt = sorted(group.groupby("detail"), key=lambda each: -len(each[1]))
            places = listed([f"'{each}' ({len(rows)}, from line {rows['line'].iloc[0]})" for each, rows in spelt], 15)
        else:
            named = group.head(_EXAMPLES + 1).itertuples()
            places = listed([f"line {x.line} {x.film}".strip() if kind == "row" else x.film for x in named], _EXAMPLES)
        other = _other_side(assembly, reason, group.iloc[0]) if kind == "row" else ""
        lines.append(f"{len(group)} {kind}(s) left out, {reason}: {places.removesuffix('.')}. {other}{fix}")
    return lines
