"""A page that is one file, asks the network for nothing, and runs no script but its own."""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from cxrfusion.pipeline.storage import write_text


def address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def write_offline(path: Path, template: str, script: str, **values: Any) -> None:
    """`template` and `script` name files of this package."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("cxrfusion", "report"), autoescape=True, trim_blocks=True
    )
    environment.filters["address"] = address
    code, style = (files(__package__).joinpath(name).read_text("utf-8") for name in (script, "page.css"))
    digest = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    body = environment.get_template(template).render(values)
    frame = environment.get_template("frame.html")
    write_text(path, frame.render(values, body=body, code=code, style=style, digest=digest))
