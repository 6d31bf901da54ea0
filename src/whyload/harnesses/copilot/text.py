"""How the harness reads Markdown files and their frontmatter."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import lru_cache

from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.yaml12 import Document
from whyload.harnesses.copilot.facts import FACTS
from whyload.mechanisms.headers import Header, Page
from whyload.model import Cause, Code, Fact, Item, Problem
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.wording import nearest

VERBATIM = FACTS.observed(
    "size limits",
    "Instruction and rule files are sent whole at any size, with frontmatter and comments, as "
    "lossy UTF-8 less the byte order mark.",
    "large-files",
    "comments-and-frontmatter",
    "encodings",
)

USER_ONLY = "disable-model-invocation"
_ESCAPES = (("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ('"', "&quot;"), ("'", "&apos;"))
_BADLY_CLOSED = regex(r"---[ \t]*\r?\n(?P<header>(?:[^\n]*\n)*?)---")
_TYPE_NAMES: dict[type, str] = {
    str: "text",
    bool: "true or false",
    list: "a list",
    dict: "a mapping",
    int: "a number",
    float: "a number",
    type(None): "empty",
}


def _parse(header: str) -> Document:
    """Parse it without the last line break, which a closing block scalar would keep."""
    return frontmatter.parse_header(header.removesuffix("\n").removesuffix("\r")).refusing_repeats()


class CopilotHeader(Header, frozen=True, kw_only=True):
    """Frontmatter whose closing line has more than --- is invalid, rather than missing."""

    parse: Callable[[str], Document] = _parse

    def page(self, text: str) -> Page:
        page = super().page(text)
        if page.header is not None or not (found := _BADLY_CLOSED.match(page.body)):
            return page
        header = found["header"]
        error = ParseError("the closing line is not just ---", header.count("\n") + 2)
        read = self.fallback(header) if self.fallback else None
        return Page(
            page.body, header, read.fields if read else {}, read.lines if read else {}, error
        )


def escape(text: str) -> str:
    for character, entity in _ESCAPES:  # many times faster than str.translate
        if character in text:
            text = text.replace(character, entity)
    return text


def read_text(run: Run, item: Item) -> str | None:
    text = run.read(item)
    return text and text.removeprefix(frontmatter.BOM)


def cause_at(item: Item, page: Page, key: str) -> tuple[Cause, ...]:
    return (Cause(item.path, page.lines.get(key)),)


def type_problem(
    item: Item, page: Page, types: Mapping[str, tuple[type, ...]], fact: Fact
) -> Problem | None:
    """Find the first value of a type that drops the file. A list has to hold text."""
    for key, value in page.fields.items():
        if key not in types:
            continue
        if not isinstance(value, types[key]):
            found = _TYPE_NAMES[type(value)]
        elif isinstance(value, list) and not all(isinstance(each, str) for each in value):
            found = "a list of something other than text"
        else:
            continue
        wanted = _TYPE_NAMES[types[key][0]]
        reason = f"its `{key}` is {found}, not {wanted}, which drops the whole file"
        needs_quotes = types[key][0] is str and value is not None
        fix = "put quotes around the value" if needs_quotes else f"make it {wanted}, or remove it"
        return Problem(Code.FRONTMATTER, reason, fix, cause_at(item, page, key), fact)
    return None


@lru_cache(maxsize=1024)  # the files of one project share their keys
def _near_misses(key: str, known: tuple[str, ...]) -> Sequence[str]:
    return nearest(key, known, cutoff=0.86)


def notice_misspelt(run: Run, item: Item, page: Page, known: Collection[str], fact: Fact) -> None:
    """`known` are the keys that change what loads."""
    for key in page.fields:
        if key != "name" and key not in known:
            for meant in _near_misses(key, tuple(k for k in known if k not in page.fields)):
                reason, fix = f"`{key}` has no effect", f"rename it to `{meant}`"
                problem = Problem(Code.UNKNOWN_KEY, reason, fix, fact=fact)
                run.notice(item.path, page.lines.get(key), problem)
