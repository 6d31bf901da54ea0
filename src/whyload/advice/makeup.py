"""What a stretch of a file is made of: its rules, and its shares of tables, code and prose.

The rules are recognized by English wording. In doubt, a sentence is a rule.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from enum import Enum, auto
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec import Struct

from whyload.advice.prose import IMPERATIVES, is_prohibition
from whyload.advice.sections import Section, blocks_of, joins_neighbours, lines_of
from whyload.formats.outline import fenced_lines
from whyload.regexes import regex
from whyload.tree import Tree

if TYPE_CHECKING:
    from markdown_it.token import Token

_OPENING = r"(?:^|[.:;,!(|\u2013\u2014] ?| - |\b(?:and|but|so|then|please|you|we) )"
# It speaks to the reader.
_ORDER = regex(
    rf"{_OPENING}(?:do not|don't|dont|avoid|prefer|ensure|make sure|be sure|be careful|remember to"
    rf"|refrain|only (?:{IMPERATIVES}))\b(?! (?:need|have to)\b)"
    # "It never blocks" and "(always available)" describe.
    rf"|{_OPENING}(?:always|never) \w(?!\w*(?:[^\Wsu]s|able|ed)\b)"
    rf"|\bimmediately (?:{IMPERATIVES})\b|{_OPENING}(?:{IMPERATIVES})\b[^.\n]{{0,60}}every time"
    r"|\b(?:you|we) (?:must|should|cannot|can't)\b|\b(?:must|should) (?:not|never)\b"
    r"|\b(?:forbidden|prohibited|banned|off[- ]limits|under no circumstances"
    r"|without (?:\w+ ){0,2}(?:approval|permission|asking|confirmation))\b"
    r"|^\W*(?:important|critical|warning|caution|rule)\b[^:\n]{0,20}[:!]"
    rf"|{_OPENING}use\b[^.\n]{{0,80}}(?:, not |\binstead\b|\brather than\b|\bonly\b)"
    r"|\b(?:when|whenever|after|before|if) (?:you )?(?:add|chang|modif|edit|touch|renam|remov)"
    rf"[^,\n]{{0,90}}, (?:also )?(?:{IMPERATIVES})\b"
    r"|\b(?:before|after) (?:you |every |each |any )?(?:commit|push|finish|submitt?|open)(?:ing)?\b"
    rf"|{_OPENING}(?:{IMPERATIVES})\b[^.\n]{{0,60}}\bas you (?:write|work|code|go)\b"
    r"|\bpaths\b[^.]{0,160}\bare relative to\b"  # the rest of the file depends on it
    r"|[\u26d4\U0001f6ab]",
    re.MULTILINE,
)
# It may be a rule, or may say how the code behaves.
_DEMAND = regex(
    r"\bnever\b(?! \w*[^\Wsu]s\b)|(?:^|[.;!] )no (?!need\b)\w"
    r"|\u274c|^\W*(?:required|principle)\b[^:\n]{0,20}:"
    r"|\b(?:every|each|all) \w+ (?:needs?|requires?)\b"
    rf"|{_OPENING}(?:{IMPERATIVES})[ /][^.,\n]{{0,60}}(?<!-)\bonly\b(?!-)"
    r"|\b(?:is|are) (?:considered )?(?:obsolete|deprecated)\b"
    r"|\b(?:must|mustn't|should|shouldn't|shall|may not|mandatory|not (?:allowed|permitted))\b",
    re.MULTILINE,
)
# The commands that test or lint, which every task needs.
CHECKS = regex(
    r"\b(?:(?:npm|pnpm|yarn|bun|deno|make|just|task|cargo|go|mix|dotnet|mvn|gradlew?|rails|artisan"
    r"|composer|swift|flutter)(?: run)? (?:test|lint|typecheck|check|clippy)|pytest|rspec|ruff)\b"
)
# The same words where they say what a value is like, or stand in a question.
_DESCRIBES = regex(
    r"\b(?:what|whether|how|which) (?:[\w-]+ ){1,3}should\b|\bso we use\b"
    r"|\bno (?:[\w-]+ ){1,3}(?:required|needed)\b"
    r"|\b(?:must|should) be (?:an? (?:valid|positive|non-\w+|string|number|integer|uuid|iso)"
    r"|positive|unique|valid|between|one of|at (?:least|most) \d|greater|less|non-\w+|[<>\d])"
)
_CONTRAST = regex(r"\W*(?:bad|wrong|incorrect)\b|[*#\s]*\u274c[^`\n]{0,24}$", re.IGNORECASE)
_SHOUTED = regex(r"\b(?:MUST|NEVER|ALWAYS|ONLY)\b")
_EXPECTS = regex(r"(?i)^should (?!not|never)")  # what a command will print
_HEADS_RULES = regex(
    r"\A\W*[^.\n]{0,40}\b(?:rules?|conventions?|guidelines|principles|important|critical|invariants"
    r"|constraints|requirements|best practices|gotchas|pitfalls)\b[^\n]{0,60}\s*\Z",
    re.IGNORECASE,
)
_COMMENT = regex(r"(?:^|\s)(?:#|//|--|/\*)\s(.*)")
_SPAN = regex(r"`[^`\n]*`")
_MARKER = regex(r"\s*(?:>\s*)*(?:[-*+]|\d+[.)])?\s*")
_ENTRY = regex(r"\s*[-*+] (?:[*\[]{0,2}`|\*\*[^*]+\*\*|[\w./-]+(?::| - )|.*: `[^`]+`)")
_DIRECTS = regex(rf"(?:^|[.;] |^\*\*[^*]+\*\*:? )(?:\*\*)?(?:{IMPERATIVES})\b[ *]", re.I)
_TREE = regex(r"[\u2502\u251c\u2514]|^\s*[\w.-]+/\S*(?:\s|$)")
_LEANS_BACK = regex(r"\W*(?:it|its|this|that|these|those|they|both|otherwise|then)\b", re.I)
_REMEDY = regex(r"\W*(?:solution|fix|workaround|resolution)\W{0,2}:", re.IGNORECASE)
_POINTS = regex(r"(?i)\b(?:below|above|the following|as follows|this (?:table|list))\b")
_TEXTS = ("paragraph_open", "list_item_open", "blockquote_open", "html_block")
_LONGEST_TAG = 20  # lines
_PLAIN_FENCES = ("", "text", "txt", "md", "markdown")
_ENGLISH = regex(r"\b(?:the|and|for|with|is|are|to|of|that|when|not)\b")
_FOREIGN = regex(
    r"\b(?:und|nicht|der|das|les|pour|une|des|que|para|los|las|del|com|uma|het|een|che|och|nie"
    r"|ve|bir|yang|dan)\s"
)


class Stuff(Enum):
    TREE = auto()  # a drawing of folders
    CODE = auto()
    ENTRY = auto()  # a table row, or a list item that starts with the thing that it explains
    DIRECTION = auto()  # it tells the reader to do something, and does not insist
    PROSE = auto()


class Rule(Struct, frozen=True):
    """A paragraph or list item that demands or forbids something."""

    line: int
    is_order: bool  # if not, it may only describe
    heading: range  # the lines of the last heading above it
    lines: tuple[int, ...]  # those that it needs to make sense; none if it cannot stand alone


class Makeup:
    def __init__(self, text: str) -> None:
        self._lines = lines_of(text)
        self._languages = {number: language for number, _, language in fenced_lines(text)}
        # The lines that mark an example as the wrong way.
        self._contrasts = [number for number in self._languages if self._is_contrast(number)]
        self.rules = list(self._find_rules(text))
        check = CHECKS.search(text)
        self.first_check = text.count("\n", 0, check.start()) + 1 if check else 0
        lowered = _SPAN.sub("", "".join(map(self._wording, self._languages))).lower()
        self._is_english = len(_FOREIGN.findall(lowered)) <= len(_ENGLISH.findall(lowered)) / 4 + 2

    def rules_in(self, section: Section) -> list[Rule]:
        line = attrgetter("line")
        first = bisect_left(self.rules, section.start, key=line)
        return self.rules[first : bisect_right(self.rules, section.end, key=line)]

    def contrasts_in(self, section: Section) -> int:
        lines = self._contrasts
        return bisect_right(lines, section.end) - bisect_left(lines, section.start)

    def lines_to_keep(self, section: Section) -> list[int] | None:
        """List the lines of the section's rules, or return None if one cannot stand alone."""
        rules = self.rules_in(section)
        if not all(rule.lines for rule in rules):
            return None
        first = section.start + (not joins_neighbours(section)) if rules else 0
        headings = (rule.heading for rule in rules if rule.heading.start >= first)
        needed = set[int]().union(*headings, *(rule.lines for rule in rules))
        return sorted(number for number in needed if number <= section.end)

    def size_of(self, numbers: list[int]) -> int:
        return sum(len(self._lines[number - 1]) for number in numbers)

    def is_english(self, section: Section) -> bool:
        others = sum(map(str.isalpha, re.sub(r"[\x00-\x7f]+", "", section.text)))
        return self._is_english and others <= len(section.text) / 200

    def shares(self, section: Section) -> dict[Stuff, float]:
        sizes = Counter[Stuff]()
        for number in range(section.start, section.end + 1):
            if number in self._languages and (line := self._lines[number - 1]).strip():
                sizes[_stuff(line, self._languages[number])] += len(line)
        return {stuff: sizes[stuff] / max(1, sizes.total()) for stuff in Stuff}

    def _find_rules(self, text: str) -> Iterator[Rule]:
        tokens = [token for token in blocks_of(text) if token.map]
        units = [t for t in tokens if t.level == 0 or (t.level == 1 and t.type == "list_item_open")]
        heading, lead_in, is_ordered, taken = range(0), range(0), False, 0
        for index, unit in enumerate(units):
            own = _numbers(unit.map)
            if unit.type.endswith("list_open"):
                is_ordered = unit.type == "ordered_list_open"
                continue
            if unit.type != "list_item_open":
                lead_in, is_ordered = range(0), False
            said = "".join(self._lines[own.start - 1 : own.stop - 1])
            introduces = unit.type == "paragraph_open" and said.rstrip("*_ \r\n").endswith(":")
            if own.start <= taken:
                continue  # it is part of the rule that introduces it
            if _REMEDY.match(said) and not is_prohibition(said):
                continue  # it holds only once the problem above it has come up
            if unit.type == "table_open":
                rows = ((row, self._force(range(row, row + 1))) for row in own)
                yield from (Rule(n, f > 1, heading, (*own[:2], n)) for n, f in rows if f)
            elif force := 2 if introduces and _HEADS_RULES.search(said) else self._force(own):
                rest = (
                    _numbers(units[index + 1].map) if introduces and _has_body(units, index) else ()
                )
                taken = rest[-1] if rest else 0
                own = self._to_closing_tag(own) if unit.type == "html_block" else own
                stands = unit.type in _TEXTS and not is_ordered and not _leans_back(said)
                stands = stands and (introduces or not _POINTS.search(said))
                yield Rule(own.start, force > 1, heading, (*lead_in, *own, *rest) if stands else ())
            heading = own if unit.type == "heading_open" else heading
            lead_in = own if introduces else lead_in

    def _to_closing_tag(self, block: range) -> range:
        """Markdown ends a block of HTML at a blank line, which may come before its closing tag."""
        tag = re.match(r"<(\w+)", self._lines[block.start - 1])
        near = enumerate(self._lines[block.start - 1 : block.stop + _LONGEST_TAG], block.start)
        end = next((number for number, line in near if tag and f"</{tag[1]}>" in line), 0)
        return range(block.start, max(block.stop, end + 1))

    def _is_contrast(self, number: int) -> bool:
        return bool(_CONTRAST.match(self._wording(number).rstrip()))

    def _force(self, numbers: range) -> int:
        """Return 2 for lines that give an order, 1 for those that may be a rule, or else 0."""
        said = filter(str.strip, map(self._wording, numbers))
        bare = (_SPAN.sub("x", s[_end_of_marker(s) :]).strip() for s in said if not _is_label(s))
        lowered = re.sub(r"[*_#]", "", "\n".join(bare)).lower().replace("\u2019", "'")
        lowered = _DESCRIBES.sub("", lowered)
        # A line end may be a wrap in mid-sentence, or the start of a list item.
        forms = f"{lowered}\n.\n{' '.join(lowered.split())}"
        shouted = set(_SHOUTED.findall("".join(map(self._wording, numbers))))
        if _ORDER.search(forms) or shouted & {"MUST", "NEVER"}:
            return 2
        return 1 if shouted or _DEMAND.search(forms) else 0

    def _wording(self, number: int) -> str:
        """Return what a line says to its reader. In code, that is only the comment."""
        if number not in self._languages or number > len(self._lines):
            return ""
        line, language = self._lines[number - 1], self._languages[number]
        if language is not None and (comment := _COMMENT.search(line)):
            return _EXPECTS.sub("", comment[1]) + "\n"
        return line if language is None or language in _PLAIN_FENCES else ""


def makeup_of(tree: Tree, path: str) -> Makeup:
    return tree.remember(("makeup", path), lambda: Makeup(tree.text(path) or ""))


def _numbers(span: list[int] | None) -> range:
    return range(span[0] + 1, span[1] + 1) if span else range(0)


def _leans_back(said: str) -> bool:
    return bool(_LEANS_BACK.match(said) or _REMEDY.match(said))


def _has_body(units: list["Token"], index: int) -> bool:
    return index + 1 < len(units) and units[index + 1].type != "heading_open"


def _is_label(line: str) -> bool:
    """Say whether it only says that the example below it is wrong."""
    return len(line.split()) <= 3 and bool(_CONTRAST.match(line.rstrip()))


def _end_of_marker(line: str) -> int:
    return marker.end() if (marker := _MARKER.match(line)) else 0


def _stuff(line: str, language: str | None) -> Stuff:
    if language is not None:
        return Stuff.TREE if _TREE.search(line) else Stuff.CODE
    if line.lstrip().startswith("|"):
        return Stuff.ENTRY
    is_keyed = re.search(r"^\s*[-*+] `|: `[^`]+`\s*(?:\(|$)", line)
    if not is_keyed and _DIRECTS.search(line[_end_of_marker(line) :]):
        return Stuff.DIRECTION
    return Stuff.ENTRY if _ENTRY.match(line) else Stuff.PROSE
