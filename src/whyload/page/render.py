"""Put the data, the styles and the scripts into one file."""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template

from whyload.reports.documents import Json

MARK = '<meta name="generator" content="whyload">'
_SCRIPTS = ("base.js", "costs.js", "treemap.js", "arrivals.js", "matrix.js", "notes.js")


def render(data: Json) -> str:
    """No text of the repository is in the markup: scripts add it, and only as text."""
    script = "\n".join(map(_asset, _SCRIPTS))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Template(_asset("page.html")).substitute(
        mark=MARK,
        policy=f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'",
        style=_asset("page.css"),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
