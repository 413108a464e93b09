"""metrics/cohort.json. It goes into git, so it holds aggregates only."""

from collections.abc import Mapping

from cxrfusion.pipeline.records import Record

CENSORED = "censored"


class Flow(Record):
    """From the export to the cases."""

    cases: int
    patients: int
    groups: int
    classes: dict[str, int]
    excluded: dict[str, int]  # by "row: REASON" or "file: REASON"
    filmless_rows_for_training: int
    rows: int
    files: int
    patients_left_out: dict[str, int]  # those without any case, by why the last of their rows left
    files_left_out: dict[str, int]  # those that are no case's film, by their own reason or their row's
    views: dict[str, int]
    cells: Mapping[str, dict[str, int]]  # by column, those that were not plain numbers
    put_right: dict[str, int]  # cases whose film was a negative, or turned
    tables: dict[str, int]  # what became of the rows of joined tables, and of measurements
    unknown: dict[str, int]  # the cases that are censored, or uncertain for each finding
    films_without_patient: int  # in a folder for each class; each counts as a patient of its own

    @property
    def unlabelled(self) -> dict[str, int]:
        return {name if name == CENSORED else f"uncertain for {name}": count for name, count in self.unknown.items()}

    @property
    def cautions(self) -> list[str]:
        text = (
            f"Nothing says who the patient is in {self.films_without_patient:,} film(s), so the folds may share "
            "patients and the scores may be too high. If the file names tell, give a 'patient_pattern'."
        )
        return [text] * bool(self.films_without_patient)
