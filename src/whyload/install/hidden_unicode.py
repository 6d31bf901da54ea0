"""Find hidden Unicode in the text that a package installs."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from itertools import groupby

from msgspec import Struct

from whyload import paths
from whyload.formats.hidden_text import Hidden, hidden_in, spelt_out
from whyload.model import Kind
from whyload.packages.contents import Contents
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.support import Shipped

MARK = "unicode:"  # in the lock, before the hash of the files that the user allowed
# One stray byte must not pass such a file off as binary.
_TEXT_SUFFIXES = (
    ".md",
    ".mdc",
    ".txt",
    ".json",
    ".yaml",
    ".yml",
    ".toml",
    ".sh",
    ".py",
    ".js",
    ".ts",
)
_MOST_BAD_BYTES = 0.02  # of a text file


class Affected(Struct, frozen=True):
    """One file with hidden characters."""

    name: str
    content: str  # its hash
    hidden: list[Hidden]

    def places(self) -> Iterator[str]:
        for line, on_line in groupby(self.hidden, key=lambda one: one.line):
            points = dict.fromkeys(f"U+{ord(one.character):04X}" for one in on_line)
            place = f"{self.name}:{line}" if line else self.name
            yield f"{spelt_out(place)}: {' '.join(points)}"


def affected_files(contents: Contents, shipped: list[Shipped]) -> list[Affected]:
    files = {file for one in shipped for file in _copied(contents, one)}
    in_files = [found for file in sorted(files) if (found := _in_file(*file)).hidden]
    named = {found.name for found in in_files}
    in_values = (_in_values(contents, one) for one in shipped if one.origin not in named)
    return [*in_files, *(found for found in in_values if found.hidden)]


def digest_of(affected: list[Affected]) -> str:
    return MARK + hash_of_value([[one.name, one.content] for one in affected])


def _copied(contents: Contents, one: Shipped) -> Iterator[tuple[str, bytes]]:
    """The files whose whole text is installed, by their names in the package."""
    if one.primitive.kind not in (Kind.HOOK, Kind.MCP):
        yield one.origin, contents.sources[one.origin]
    yield from one.carried


def _in_file(name: str, data: bytes) -> Affected:
    in_name = [Hidden(0, one.character) for one in hidden_in(name)]
    hidden = [*in_name, *hidden_in(_text_of(name, data))]
    return Affected(name, hash_of(data) if hidden else "", hidden)


def _text_of(name: str, data: bytes) -> str:
    """Return the file as text, which is empty for a binary file."""
    is_utf16 = data.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    text = data.decode("utf-16" if is_utf16 else "utf-8", "replace")
    is_binary = "\0" in text or text.count("\ufffd") > len(text) * _MOST_BAD_BYTES
    is_surely_text = name.lower().endswith(_TEXT_SUFFIXES) or text.startswith("#!")
    return "" if is_binary and not is_surely_text else text


def _in_values(contents: Contents, one: Shipped) -> Affected:
    """Parsed values are installed too, and an escape in JSON or YAML gives the real character."""
    primitive = one.primitive
    values = [primitive.description, primitive.body, *primitive.globs, *(primitive.tools or ())]
    text = "\n".join(["", *values, *_strings_in(dict(primitive.fields))])
    characters = dict.fromkeys(found.character for found in hidden_in(text))
    source = _source(contents, one).lower() if characters else ""
    hidden = sorted(Hidden(_line_of(character, source), character) for character in characters)
    return Affected(one.origin, hash_of_value(text), hidden)


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, dict | list | tuple):
        for inner in value.items() if isinstance(value, dict) else value:
            yield from _strings_in(inner)
    else:
        yield str(value)


def _source(contents: Contents, one: Shipped) -> str:
    package = contents.package
    data = contents.sources.get(one.origin) or package.read(paths.join(package.folder, one.origin))
    return data.decode(errors="replace")


def _line_of(character: str, source: str) -> int:
    """Return the line that holds the character or an escape for it, or else 0."""
    as_json = "\\u" + character.encode("utf-16-be").hex(" ", 2).replace(" ", "\\u")
    spellings = (character, as_json, f"\\u{ord(character):08x}")
    positions = [source.find(spelling) for spelling in spellings if spelling in source]
    return source.count("\n", 0, min(positions)) + 1 if positions else 0
