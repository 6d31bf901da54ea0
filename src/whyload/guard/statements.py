"""What a file says, whatever its frontmatter, headings and emphasis: for recognising copies."""

from collections.abc import Iterator

from whyload.formats.outline import body_of
from whyload.reports.sentences import normalize

_WITHOUT_SUBSTANCE = ("#", "@", "```", "<!--")


def statements_in(text: str) -> Iterator[str]:
    """The lines of substance, normalized."""
    for line in map(str.strip, body_of(text).split("\n")):
        is_prose = line and not line.startswith(_WITHOUT_SUBSTANCE)
        if is_prose and (statement := normalize(line).strip("-|: ")):
            yield statement
