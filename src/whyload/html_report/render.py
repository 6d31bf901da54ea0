"""Put the data, the styles and the scripts into one file."""

import base64
import gzip
import hashlib
import json
from importlib.resources import files
from string import Template

from whyload.explain.documents import Json

MARK = '<meta name="generator" content="whyload">'
LONGEST_PLAIN = 1 << 20  # longer data is compressed; shorter stays open to a search of the file

# They run as one module, in this order.
_SCRIPTS = (
    *("base", "costs", "extensions", "folders", "address", "tiling", "treemap", "ranking"),
    *("guessing", "arrivals", "history", "run", "matrix", "notes", "start"),
)


def render(data: Json) -> str:
    """No text of the repository is in the markup: scripts add it, and only as text."""
    script = "\n".join(asset(f"{name}.js") for name in _SCRIPTS)
    digest = _base64(hashlib.sha256(script.encode()).digest())
    media_type, embedded = _embedded(json.dumps(data, separators=(",", ":"), check_circular=False))
    return Template(asset("page.html")).substitute(
        mark=MARK,
        policy=f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'",
        style=asset("page.css"),
        media_type=media_type,
        data=embedded,
        script=script,
    )


def _embedded(text: str) -> tuple[str, str]:
    if len(text) <= LONGEST_PLAIN:
        return "application/json", text.replace("<", "\\u003c")
    return "application/gzip", _base64(gzip.compress(text.encode(), compresslevel=6, mtime=0))


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
