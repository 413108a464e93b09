"""The demo's folder, which a user may put files of her own into.

DVC deletes whatever it finds in an output, so the folder is none. The stage's output is a receipt for the simulator's
own files, which are known by their content and are the only ones that it replaces.
"""

import hashlib
import re
from pathlib import Path

from cxrfusion.pipeline.errors import InputError
from cxrfusion.pipeline.storage import write_text

RECEIPT = ".simulated"
STRAY = b"\xd0\xcf\x11\xe0"  # stands for the files that Windows leaves among films
_MARKS = {
    "clinical.csv": rb"(?s)\A\xef?\xbb?\xbf?patient_id,.*\nSIM\d{6}b?,",
    "labs.csv": rb"\Apatient_id,drawn,test,result\r?\nSIM\d{6}b?,",
    "dicom/Thumbs.db": rb"\A" + STRAY + rb"\Z",
    "dicom/*/IM*.dcm": rb"SIM\d{6}",
}
_OPENING = 128 * 1024  # bytes of a file in which its mark lies


def _own_files(folder: Path) -> list[Path]:
    def opening(path: Path) -> bytes:
        with path.open("rb") as file:
            return file.read(_OPENING)

    return [
        path for name, mark in _MARKS.items() for path in sorted(folder.glob(name)) if re.search(mark, opening(path))
    ]


def _receipt(folder: Path) -> str:
    sizes = [(path.relative_to(folder).as_posix(), path.stat().st_size) for path in _own_files(folder)]
    return hashlib.sha256(ascii(sizes).encode()).hexdigest() + "\n"


def move_in(made: Path, folder: Path) -> None:
    """Put the newly simulated files in the place of the earlier ones."""
    earlier = set(_own_files(folder))
    moves = {path: folder / path.relative_to(made) for path in _own_files(made)}
    if taken := [place for place in moves.values() if place.exists() and place not in earlier]:
        raise InputError(
            f"{taken[0]} is not the simulator's, and the demo would replace it. "
            f"Move your own files to another folder in {folder.parent}."
        )
    for path in (folder / RECEIPT, *earlier):
        path.unlink(missing_ok=True)
    for path, place in moves.items():
        place.parent.mkdir(parents=True, exist_ok=True)
        path.replace(place)
    write_text(folder / RECEIPT, _receipt(folder))


def void_stale_receipt(folder: Path) -> None:
    """So that DVC simulates again when the files have gone, or a checkout has restored another run's receipt."""
    if (folder / RECEIPT).exists() and (folder / RECEIPT).read_text() != _receipt(folder):
        (folder / RECEIPT).unlink()
