"""Cut a Markdown text into the pieces that may hold a reference, at a fraction of a reading's cost.

A large project repeats its pieces, so a caller looks at each once, and then reads in full only the
texts with a piece that gives cause for doubt.
"""

from whyload.formats.references import loose_names, without_header
from whyload.regexes import regex

_CODE = regex(r"(`(?:``[^`]*(?:(?!```)`[^`]*)*```(?!\w)|[^`\n]+`))")
_TELLING = regex(r"[/\\]|\$[a-z0-9]+-|\.\w|file\b|\]\(|\]:|un |(?i:skill|agent)")
_SUFFIX = regex(r"\.\w")
_CALL = regex(r"un (?:(?<=[mn] run )|(?:make|just|p?npm|yarn|bun) )")
_DOLLAR_NAME = regex(r"\$[a-z0-9]+-")
_PLAIN = regex(r"[\w\s`#./-]*")
_PLAIN_SPAN = regex(r"`[\w.-]++/[\w./-]*+`")


def pieces_of(text: str) -> set[str]:
    """List the code spans, the fences, the telling lines of prose, and a header that names any."""
    header, body = without_header(text)
    parts = _CODE.split(body)
    code, prose = set(parts[1::2]), " ".join(parts[::2])
    if any(line.startswith(("skills:", "agent")) for line in header):
        code.add("\n".join(header))
    if "`" in prose or ("~" in prose and "~~~" in prose):  # the fences may pair up otherwise
        return {text}
    if "kill" in prose or "gent" in prose or "elegat" in prose:  # such words make a name a call
        return {*code, *filter(_TELLING.search, body.split("\n")), *loose_names(text)}
    return code | _telling_lines(prose)


def _telling_lines(prose: str) -> set[str]:
    """A search for one sign at a time is many times as quick as one for any of them."""
    signs = (_SUFFIX, _CALL, _DOLLAR_NAME)
    places = [found.start() for sign in signs for found in sign.finditer(prose)]
    for sign in "/\\]":
        place = -1
        while (place := prose.find(sign, place + 1)) >= 0:
            places.append(place)
    starts = {prose.rfind("\n", 0, place) + 1 for place in places}
    return {prose[start : prose.find("\n", start) + 1 or None] for start in starts}


def plain_words(piece: str) -> list[str] | None:
    """Split a piece that has no syntax but spaces, as most have. Any other needs reading."""
    if _PLAIN_SPAN.fullmatch(piece):
        return [piece[1:-1]]
    is_plain = _PLAIN.fullmatch(piece) and "kill" not in piece and "gent" not in piece
    return piece.replace("`", " ").split() if is_plain else None
