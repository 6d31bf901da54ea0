"""Accept one change's growth, and leave the allowance as it is."""

import re

from msgspec import Struct

from whyload.regexes import regex
from whyload.tree.ancestry import commits_since
from whyload.wording import series

TRAILER = "Accept-Context-Growth"
# On any line, since a squash puts the trailers of each commit in the middle of its message.
_LINE = regex(rf"^{TRAILER}[ \t]*:(.*)", re.IGNORECASE | re.MULTILINE)
_TOKENS = regex(r"\+?([0-9]{1,9}|[0-9]{1,3}(?:,[0-9]{3}){1,2})(?:\s.*)?")


class Acceptance(Struct, frozen=True, kw_only=True):
    tokens: int | None  # None accepts any growth
    by: str  # words that say what accepts them
    other_way: str = ""  # besides the trailer
    doubts: tuple[str, ...] = ()  # why a trailer may not have counted

    def covers(self, growth: int) -> bool:
        return self.tokens is None or growth <= self.tokens

    def way_to_accept(self, growth: int) -> str:
        which = "a further" if self.tokens else "the"
        trailer = f'{which} commit trailer "{TRAILER}: {growth - (self.tokens or 0)}"'
        ways = series(filter(None, [trailer, self.other_way]), "or")
        return f"accept it once with {ways}" + "".join(f" ({doubt})" for doubt in self.doubts)


def by_trailers(root: str, base: str) -> Acceptance:
    """Add up the trailers of the commits since `base`, which may be those of several changes."""
    span = commits_since(root, base)
    tokens, accepting, unreadable = 0, dict[str, None](), dict[str, None]()
    for commit in span.commits:
        for value in _LINE.findall(commit.message):
            if number := _TOKENS.fullmatch(value.strip()):
                tokens += int(number[1].replace(",", ""))
            (accepting if number else unreadable)[commit.id[:7]] = None
    doubts = []
    if unreadable:
        doubts.append(f"the trailer in {series(unreadable, most=3)} gives no number of tokens")
    if not span.is_whole:
        doubts.append("this shallow clone may hide one: run `git fetch --unshallow`")
    by = f"the trailer{'s' * (len(accepting) > 1)} in {series(accepting, most=3)}"
    return Acceptance(tokens=tokens, by=by, doubts=tuple(doubts))
