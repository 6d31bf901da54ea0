"""Frontmatter, which is whatever stands between the first two lines of three hyphens."""

import re

from whyload.errors import LimitError, ParseError
from whyload.formats import frontmatter, strict_yaml
from whyload.harnesses.continue_.facts import FACTS
from whyload.mechanisms.headers import Header, Page
from whyload.regexes import regex

ANYWHERE = FACTS.observed(
    "frontmatter",
    "The first two lines of --- count as frontmatter wherever they stand, and all above the second "
    "is lost. With a BOM or invalid YAML, the whole file is the body. A skill needs `name` and "
    "`description`.",
    "rule-frontmatter",
    "skill-files",
)

_FENCE = regex(r"^---\s*$", re.MULTILINE)


class SplitHeader(Header, frozen=True, kw_only=True):
    def page(self, text: str) -> Page:
        text = text.replace("\r\n", "\n")
        above, *parts = _FENCE.split(text)
        if len(parts) < 2:
            return Page(text)
        header, *rest = parts
        try:
            document = strict_yaml.parse(header, first_line=above.count("\n") + 1)
        except LimitError:
            raise
        except ParseError as error:
            return Page(text, header, error=error)
        return Page("---".join(rest).strip(), header, document.fields, document.lines)


RULE_HEADER = SplitHeader(fact=ANYWHERE, skips_bom=False, drops_invalid=False)
SKILL_HEADER = SplitHeader(fact=ANYWHERE, skips_bom=False, required=("name", "description"))


def last_lost_line(text: str, page: Page) -> int | None:
    """Say up to which line a file loses text that is no frontmatter, if it does."""
    if page.header is None or page.error:
        return None
    first, second = list(_FENCE.finditer(text))[:2]
    is_prose = not page.fields and re.search(r"(?m)^\s*[^\s#]", page.header)
    is_lost = text[: first.start()].removeprefix(frontmatter.BOM).strip() or is_prose
    return text.count("\n", 0, second.start()) + 1 if is_lost else None
