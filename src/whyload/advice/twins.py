"""Find the copies of a section in the always-on files that are kept for other harnesses."""

from collections.abc import Iterable

from msgspec.structs import replace

from whyload.advice.managed import Managed
from whyload.advice.sections import Section, lines_of, sections
from whyload.formats.frontmatter import BOM
from whyload.tree import Tree


def twins_of(tree: Tree, section: Section, files: Iterable[str]) -> list[Section]:
    others = (path for path in files if path != section.path)
    return list(filter(None, (_twin_in(path, tree.text(path) or "", section) for path in others)))


def _twin_in(path: str, text: str, section: Section) -> Section | None:
    """`section` may join several neighbours, and then so does its twin."""
    words, managed = _words(section.text), Managed.blocks_in(text)
    if not words or not set(words[1:]).issubset(text.split()):
        return None
    every = [managed.trim(one).without_outer_tags() for one in sections(path, text)]
    lines, ends = lines_of(text), {s.end for one in every for s in (one, one.without_break())}
    for first in (one for one in every if _words(one.text[:200])[:2] == words[:2]):
        end, found = first.start, _words(lines[first.start - 1])
        while end < len(lines) and (
            len(found) < len(words) or not (end in ends or lines[end].strip())
        ):
            found += lines[end].split()
            end += 1
        is_whole = end in ends and end >= first.without_break().end
        if found == words and is_whole and not managed.touches(first.start, end):
            text = "".join(lines[first.start - 1 : end])
            return replace(first, title=section.title, end=end, text=text)
    return None


def _words(text: str) -> list[str]:
    """Split the text into words with their punctuation, ignoring the heading's depth."""
    return text.lstrip(f"{BOM}#").split()
