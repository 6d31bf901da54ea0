"""Reduce a text to lines that compare equal however a harness or a translation dressed them."""

import re
from collections.abc import Mapping
from functools import lru_cache

from whyload.formats.frontmatter import BOM
from whyload.formats.outline import body_of, marked_blocks
from whyload.regexes import regex

# A harness may escape text for XML, even text that its author had escaped already.
_ENTITY = regex(r"&(?:amp;)*(amp|lt|gt|quot|apos);")
_BRACKETS = {"lt": "<", "gt": ">"}
_MARGIN = regex(r"(?m)^[ \t>+]+")  # of a quotation or a list
# The folders in a link or an import depend on where the text stands.
_FOLDERS = regex(r"(?<=\]\()[^)\s]{0,400}/|(?<!\S)@\S{0,400}/(?=[^\s/.]*\.\w)")
# Signs that can turn a sentence round: x < 3, a != b, -1.
_WORD = regex(r"\w+|!=|[<>=+\u2260\u2264\u2265]|(?<!\S)-(?=\d)")


@lru_cache(maxsize=128)  # a proof reads the same texts for each harness and checkout
def lines_of(text: str) -> Mapping[str, str]:
    """Map the words and signs of each line to the line. Spacing and markup drop out."""
    plain = _ENTITY.sub(lambda found: _BRACKETS.get(found[1], " "), text.lstrip(BOM))
    bare = _FOLDERS.sub("", _MARGIN.sub("", plain))
    pairs = zip(bare.split("\n"), plain.split("\n"), strict=True)
    return {" ".join(_WORD.findall(one)): line for one, line in pairs if re.search(r"\w", one)}


def body_lines_of(text: str) -> Mapping[str, str]:
    """Do as `lines_of` does, without the frontmatter."""
    return lines_of(body_of(text.lstrip(f"{BOM} \t\r\n")))


def lines_in_block(text: str, name: str) -> Mapping[str, str]:
    """Do as `lines_of` does, for the managed blocks of this name with their markers."""
    named = (block for block in marked_blocks(text) if block.name == name)
    return lines_of("\n".join(text[block.start : block.end] for block in named))
