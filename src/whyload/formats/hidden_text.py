"""Characters that a model reads and a reviewer does not see.

Emoji and many scripts need some of them. Those count as hidden only where nothing needs them.
"""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from whyload.regexes import regex

_TAGS_AND_OVERRIDES = "\U000e0000-\U000e007f\u202a-\u202e\u2066-\u2069"
_JOINERS, _DIRECTION_MARKS, _EMOJI_STYLES = "\u200c\u200d", "\u200e\u200f\u061c", "\ufe0e\ufe0f"
_INVISIBLE = (
    f"{_TAGS_AND_OVERRIDES}\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f"
    "\u2060-\u2065\u206a-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0080-\U000e0fff"
)
# Only these flags are drawn. Behind any other black flag, the tags could spell anything.
_FLAGS = "|".join(
    "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
    for region in ("gbeng", "gbsct", "gbwls")
)
_RUN = regex(f"{_FLAGS}|(?P<run>[{_INVISIBLE}]+)")
_LONGEST_NEEDED_RUN = 2  # as in an emoji's style, then a joiner
_RIGHT_TO_LEFT = regex("[\u0590-\u061b\u061d-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Hebrew, Arabic, the Indic scripts, Tibetan, Myanmar, Khmer and Mongolian.
_JOINING = regex("[\u0590-\u109f\u1780-\u18af\ua840-\ua9ff\ufb1d-\ufdff\ufe70-\ufefc]")
# Thai, Lao, Tibetan, Myanmar and Khmer, in which a zero-width space ends a word.
_UNSPACED = regex("[\u0e00-\u109f\u1780-\u17ff]")
_IDEOGRAPH = regex("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")
_PICTURE = regex("[\xa9\xae\u203c\u2049\u2100-\u2bff\u3030\u303d\u3297\u3299\U0001f000-\U0001faff]")
_UNPRINTABLE = regex(f"[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff{_INVISIBLE}]")


class Hidden(NamedTuple):
    line: int
    character: str

    @property
    def is_deceptive(self) -> bool:
        """Whether it can spell text or reorder it."""
        return bool(re.match(f"[{_TAGS_AND_OVERRIDES}]", self.character))


def hidden_in(text: str) -> list[Hidden]:
    lines = [] if text.isascii() else text.removeprefix("\ufeff").split("\n")
    return [
        Hidden(number, character)
        for number, line in enumerate(lines, 1)
        for character in _hidden_in_line(line)
    ]


def spelt_out(text: str) -> str:
    """Put `text` on one line, with an escape for each control or invisible character."""
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def _hidden_in_line(line: str) -> Iterator[str]:
    has_right_to_left = bool(_RIGHT_TO_LEFT.search(line))
    for found in _RUN.finditer(line):
        run = found["run"] or ""
        before, after = line[found.start() - 1 : found.start()], line[found.end() : found.end() + 1]
        for character in run:
            is_mark = has_right_to_left and character in _DIRECTION_MARKS
            is_needed = is_mark or _is_needed(character, before, after, is_alone=len(run) == 1)
            if len(run) > _LONGEST_NEEDED_RUN or not is_needed:
                yield character


def _is_needed(character: str, before: str, after: str, *, is_alone: bool) -> bool:
    """`before` and `after` are the nearest visible characters, or empty at an end of the line."""
    if character in _EMOJI_STYLES:
        # GitHub keeps it in the anchor of a heading that starts with an emoji.
        is_in_anchor = is_alone and (before, after) == ("#", "-")
        return bool(_PICTURE.match(before)) or after == "\u20e3" or is_in_anchor  # or a keycap
    if character in _JOINERS:
        joins_emoji = character == "\u200d" and _PICTURE.match(before) and _PICTURE.match(after)
        return bool(joins_emoji or _JOINING.match(before) or _JOINING.match(after))
    if not is_alone:
        return False
    if character == "\xad":  # a soft hyphen
        return before.isalpha() and after.isalpha()
    if character == "\u200b":
        escapes_a_fence = (before, after) == ("", "`")  # as people do inside a sample
        return escapes_a_fence or bool(_UNSPACED.match(before) or _UNSPACED.match(after))
    name = unicodedata.name(character, "")
    if name.startswith("VARIATION SELECTOR"):
        return bool(_IDEOGRAPH.match(before))
    return name.startswith(("MONGOLIAN", "COMBINING GRAPHEME")) and bool(_JOINING.match(before))
