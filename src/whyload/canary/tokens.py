"""A token, and how it goes into a file's bytes and comes out again.

A token is WHYLOAD-, a hash of the file's path, a number for this planting, and a letter that says
which line ends came with it. So the files themselves are the only record that is needed.
"""

import hashlib

from whyload import paths
from whyload.formats.frontmatter import BOM, FENCED
from whyload.formats.outline import body_of
from whyload.regexes import regex

_STEM = r"WHYLOAD-[0-9A-F]{8}-[0-9A-F]{4}"
TOKEN = regex(rf"{_STEM}[TENS]")
TOKEN_LENGTH = 22
_PLANTED = regex(
    rf"(?:\A|(?<=\n)|(?<=\A\xef\xbb\xbf)){_STEM}T(?:\r?\n){{0,2}}"  # at the top
    rf"|(?<=\n)(?:\r?\n)?{_STEM}E(?:\r?\n|\Z)"  # at the end
    rf"|(?:\r?\n){{1,2}}{_STEM}N(?=\r?\n|\Z)"  # at an end that had no line end
    rf"|{_STEM}S ?"  # in a TOML string
    rf"|{TOKEN.pattern}"  # moved since
)
_BOM = "\xef\xbb\xbf"  # files are read as Latin-1, so that any bytes survive
_FOR_PROGRAMS = regex(r"(?i)\.(jsonc?|ya?ml)$|(requirements|constraints|cmakelists)[^/]*\.txt$")
_TOML_TEXT = regex(
    r"(?m)^[ \t]*(?:prompt|developer_instructions)[ \t]*=[ \t]*"
    r"""(?:(?:\"{3}|'{3})(?:\r?\n)?|["'])"""
)


def path_mark(root: str, file: str) -> str:
    """Return the start of a token, which is the same at every planting."""
    name = paths.relative(file, root).encode(errors="replace")
    return f"WHYLOAD-{hashlib.sha256(name).hexdigest()[:8].upper()}"


def planted_in(text: str, own_mark: str, *, is_context: bool) -> str | None:
    """Return the token that a planting left here, and not one that a note or a log quotes.

    A twin or a renamed file has another's mark, so there the token's place has to tell.
    """
    tokens: list[str] = TOKEN.findall(text)
    if own := [token for token in tokens if token.startswith(own_mark)]:
        return own[0]
    lines = [line.strip() for line in body_of(text.removeprefix(BOM)).strip().split("\n")]
    if is_context:
        return next((token for token in tokens if token in lines or token.endswith("S")), None)
    return tokens[0] if len(tokens) == 1 and tokens[0] in (lines[0], lines[-1]) else None


def mark_in(token: str) -> str:
    return token.rpartition("-")[0]


def obstacle(file: str, data: bytes) -> str | None:
    """Say why these bytes have no place for a token."""
    text = data.decode("latin-1")
    if "\0" in text:
        return "it is UTF-16 or binary"
    if not text.removeprefix(_BOM).strip():
        return "it is empty"
    if file.endswith(".toml"):
        return None if _TOML_TEXT.search(text) else "it holds no prompt"
    return "it is not prose" if _FOR_PROGRAMS.search(file) else None


def with_token(file: str, data: bytes, stem: str, *, is_top: bool) -> bytes:
    text = data.decode("latin-1")
    end = "\r\n" if "\r\n" in text or text.endswith("\r") else "\n"
    start = len(_BOM) if text.startswith(_BOM) else 0
    header = FENCED.match(text, start)
    has_room = header[0].endswith("\n") if header else not text.startswith("---", start)
    if file.endswith(".toml") and (opening := _TOML_TEXT.search(text)):
        at, addition = opening.end(), f"{stem}S "
    elif is_top and has_room:
        at, addition = header.end() if header else start, f"{stem}T{end}{end}"
    else:
        at = len(text)
        addition = f"{end}{stem}E{end}" if text.endswith("\n") else f"{end}{end}{stem}N"
    return (text[:at] + addition + text[at:]).encode("latin-1")


def without_token(data: bytes, token: str) -> bytes:
    text = _PLANTED.sub(lambda found: "" if token in found[0] else found[0], data.decode("latin-1"))
    return text.encode("latin-1")
