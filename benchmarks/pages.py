"""Sets the tables of the docs from benchmarks/results: `python -m benchmarks.pages`.

A table stands between `<!-- NAME -->` and `<!-- end -->`, where NAME is a function in doc_tables.py.
"""

import re

from benchmarks import doc_tables
from benchmarks.study import ROOT
from cxrfusion.pipeline.storage import write_text


def _set(marked: re.Match) -> str:
    heading, *rows = getattr(doc_tables, marked[1])()
    lines = [f"| {' | '.join(row)} |" for row in (heading, *rows)]
    return "\n".join([f"<!-- {marked[1]} -->", lines[0], "|---" * len(heading) + "|", *lines[1:], "<!-- end -->"])


def filled(text: str) -> str:
    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", _set, text, flags=re.DOTALL)


PAGES = [ROOT / "README.md", ROOT / "docs/results.md"]

if __name__ == "__main__":
    for page in PAGES:
        write_text(page, filled(page.read_text("utf-8")))
