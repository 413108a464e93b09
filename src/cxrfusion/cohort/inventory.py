"""The files that make up a cohort, wherever its links and absolute paths lead."""

from cxrfusion.cohort.description import Cohort
from cxrfusion.cohort.films.files import list_files
from cxrfusion.pipeline.stamps import digest_of
from cxrfusion.pipeline.storage import file_status


def cohort_stamp(cohort: Cohort) -> str:
    """Changes when any file that the description reads is added, changed or deleted. DVC sees none behind a link."""
    return digest_of(
        [
            (number, str(path.relative_to(source)), file_status(path))
            for number, source in enumerate(cohort.sources())
            for path in list_files(source)
        ]
    )
