"""Find the frontmatter keys that start a program, or let one start unasked."""

from collections.abc import Collection, Mapping
from typing import Any

from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.regexes import regex
from whyload.spec.running import APPROVED_TOOLS, MODE, Runs

_MERGE = "<<"  # some parsers take the keys below it for the header's own
_HARMLESS_MODES = ("default", "plan", "dontAsk")
_HARMLESS_TOOLS = {
    *("read", "grep", "glob", "ls", "notebookread", "edit", "write", "multiedit", "notebookedit"),
    *("webfetch", "websearch", "todowrite", "askuserquestion", "task", "agent", "skill"),
}
_TOOL = regex(r"([^\s,()]+)(?:\([^()]*\))?")
# Parsers disagree on where such a header or one of its lines ends.
_DISPUTED = regex(r"---|\r(?!\n)|[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]")
_SEPARATORS = regex(r"[-_\s]")
_AT_MARGIN = regex(r"[^\s#-]")


def armed_keys(fields: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Return the fields that are among `keys` in any spelling, unless their value is harmless."""
    wanted = {*keys, _MERGE} if keys else set()
    return {
        key: value
        for key, value in fields.items()
        if _folded(key) in wanted and not _is_harmless(_folded(key), value)
    }


def may_hide_code(text: str) -> bool:
    """Say whether a harness could find a key or a shell line here that whyload does not."""
    text = text.removeprefix(frontmatter.BOM)
    header = frontmatter.split(text).header
    suspect = text if header is None and text.lstrip().startswith("---") else header or ""
    mentions_code = any(map(_folded(suspect).__contains__, (*Runs().keys, "\\", "!")))
    return mentions_code and (header is None or not _is_undisputed(header))


def _is_undisputed(header: str) -> bool:
    try:
        document = frontmatter.parse_header(header)
    except ParseError:
        return False
    # A harness that repairs a header line by line takes each line at the margin for a key.
    lines = enumerate(header.split("\n"), 2)
    at_margin = {number for number, line in lines if _AT_MARGIN.match(line)}
    are_keys = at_margin <= set(document.lines.values())
    return are_keys and not document.repeated and not _DISPUTED.search(header)


def _folded(key: str) -> str:
    return _SEPARATORS.sub("", key).lower()


def _is_harmless(key: str, value: Any) -> bool:
    if key == APPROVED_TOOLS:
        written = ",".join(map(str, value)) if isinstance(value, list) else str(value or "")
        return _HARMLESS_TOOLS.issuperset(tool.lower() for tool in _TOOL.findall(written))
    return value is None or (key == MODE and value in _HARMLESS_MODES)
