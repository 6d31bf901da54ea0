"""APX reads frontmatter line by line, and no error in it is fatal."""

import re

from msgspec import Struct

from whyload.errors import ParseError
from whyload.formats import frontmatter
from whyload.formats.settings import strings


class Page(Struct, frozen=True):
    fields: dict[str, object]  # with keys in lower case
    body: str

    def names(self, key: str) -> list[str]:
        listed = (
            name.strip() for text in strings(self.fields.get(key)) for name in text.split(",")
        )
        return list(filter(None, listed))


def page_of(text: str) -> Page:
    parts = frontmatter.split(text)
    try:
        fields = parts.parse().fields
    except ParseError:
        fields = dict(re.findall(r"(?m)^([\w-]+)[ \t]*:[ \t]*(.*)", parts.header or ""))
    return Page({key.lower(): value for key, value in fields.items()}, parts.body.strip())
