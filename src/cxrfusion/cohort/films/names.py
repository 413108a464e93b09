"""Finding a file by the name that a table gives it."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePosixPath

_SUFFIX = re.compile(r"\.(png|jpe?g|tiff?|bmp|dcm|dicom|0)$", re.IGNORECASE)


def parts_of(name: str) -> tuple[str, ...]:
    parts = unicodedata.normalize("NFC", name.casefold()).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


class NameIndex:
    """Finds files by path, name or stem, as a table written on any system gives them, or by their zip archive's."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_ending: dict[tuple[str, ...], list[str]] = defaultdict(list)
        self._by_path: dict[tuple[str, ...], list[str]] = defaultdict(list)
        for name in names:
            whole = parts_of(name)
            archives = (whole[: end + 1] for end, part in enumerate(whole[:-1]) if part.endswith(".zip"))
            for parts in (whole, *archives):
                self._by_path[parts].append(name)
                for last in dict.fromkeys([parts[-1], PurePosixPath(parts[-1].removesuffix(".gz")).stem]):
                    for start in range(len(parts)):
                        self._by_ending[(*parts[start:-1], last)].append(name)

    def find(self, wanted: str) -> list[str]:
        parts = parts_of(wanted)
        found = self._by_path.get(parts) or self._by_ending.get(parts, [])
        # The table may give more of the path than lies below the folder of films.
        for start in range(1, len(parts)):
            found = found or self._by_path.get(parts[start:], [])
        if not found and _SUFFIX.search(
            wanted
        ):  # the films were converted after the table was written, or pandas made 300 a float
            return self.find(_SUFFIX.sub("", wanted))
        return [name for name in found if name == wanted] or list(dict.fromkeys(found))
