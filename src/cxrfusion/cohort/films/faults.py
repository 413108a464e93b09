"""Why a file cannot serve as a film."""

from pathlib import Path

from cxrfusion.pipeline.errors import InputError

BLANK = "blank film"
TOO_LARGE = "film over the size limit"
UNREADABLE = "unreadable film"
NO_FILM = "not a DICOM, PNG, JPEG, TIFF or BMP file"
OTHER_FORMAT = "image in a format that is not read"
NO_DECODER = "12-bit JPEG, which needs `pip install pylibjpeg-libjpeg`"
SEEN_LATERAL = "lateral view, by its pixels"
SEEN_OTHER = "no frontal chest film, by its pixels"


class FilmError(InputError):
    """A file that cannot serve as a film. `reason` is general enough to be counted and to enter git."""

    def __init__(self, path: Path, reason: str, detail: str = "") -> None:
        super().__init__(f"{path}: {reason}" + (f" ({detail})" if detail else ""))
        self.reason, self.detail = reason, detail
