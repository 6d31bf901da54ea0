"""Tell from the words around a reference whether the text takes the thing to be there."""

import re
from enum import IntEnum

from whyload.regexes import regex


class Stance(IntEnum):
    PLAIN = 0
    EXAMPLE = 1  # it may be made up
    PAST = 2  # the sentence speaks of something that is gone, which may be this
    ABSENT = 3  # the text says that it is optional, unwanted, made up or still to be made


_REACH = 160  # characters on either side
_SENTENCE_END = regex(r"(?<!e\.g)(?<!i\.e)[.!?](?:\s|$)")
_STARTS_BLOCK = regex(r"\s*(?:[-*+|#>]|\d+[.)]|$)")
_CODE = regex(r"`[^`]*`|\]\([^)]*\)|[\w.-]*(?:/[\w.-]*)+\.\w+")

_GONE = (
    r"removed|deleted|retired|dropped|renamed|superseded|formerly|former|previously|obsolete"
    r"|no longer|used to (?:be|live|have|hold)|is gone|are gone|historical|previous \w+ had"
    r"|(?:does|do|did)n't exist|not exist"
)
_OPTIONAL = (
    r"if (?:it |they |one |this |that )?(?:is |are )?"
    r"(?:exists?|present|available|missing|any(?! +\w))"
    r"|(?:when|where) (?:present|available)|git-?ignored|untracked|not (?:committed|tracked)"
)
_IS_GONE = regex(rf"(?i)\b(?:{_GONE})\b")
_IS_OPTIONAL = regex(rf"(?i)\b(?:{_OPTIONAL})\b")
_FILLER = r"(?:\W+(?:an?|the|new|any|to|in|into|at|as|it|them|file|folder|directory|called|named))*"
_BEFORE = regex(
    r"(?i)\b(?:no|not|never|without|instead of|rather than|replaces?|replaced|old|legacy|was|were"
    r"|(?:moved|migrated|ported|extracted|split|merged|copied) (?:out of|from)"
    r"|(?:do not|don't|never|avoid) (?:\w+ )?(?:use|run|add|reintroduce|restore|commit|using)"
    r"|(?:re-?)?creat(?:e|es|ed|ing)|generat(?:e|es|ed|ing)|writ(?:e|es|ten)|sav(?:e|es|ed)"
    r"|outputs?|produces?|emits?|delete|remove|branch|check (?:if|whether|for)|look for|if)"
    rf"{_FILLER}\W*(?:\b(?:or|and|nor)\b\W*)?$"
    r"|\b(?:not|don't|never)\b.*\b(?:re-?create|re-?introduce|bring back|resurrect)"
    r"(?: \w+){0,3}\W*$"
)
# "If `make lint` fails" takes the target to be there, where "if `a.md` has a plan" may not.
_IF = regex(r"(?i)\bif\W*$")
_OUTCOME = regex(r"(?i)\W*(?:fails|passes|succeeds|errors|reports|complains|change[sd])\b")
_AFTER = regex(
    r"(?i)\W*(?:(?:branch|CLI|framework|library)\b"
    r"|(?:\w+ )?(?:is |are |was |were |has been |have been |has |will be )?"
    r"(?:(?:auto-?)?generated|created|written|moved|replaced|merged|split|optional)\b|(?:→|->) *$)"
)
_NAMING = regex(r"(?i)\b(?:name[ds]?|naming|prefix|suffix|convention|format)s?\b")
_SHOWS_FORM = regex(r"(?i)\b(?:names?|conventions?) \([^)]*$|❌|\b(?:bad|wrong|incorrect)\W*:")
_EXAMPLE = regex(r"(?i)example|e\.g\.|such as|\blike\b|\bwould\b|for instance|\bsample")
_LIST_OF_ABSENT = regex(rf"(?i)\b(?:{_OPTIONAL}|changelog|will create|creates)\b")


def calls_it_an_example(words: str) -> bool:
    return _EXAMPLE.search(words) is not None


def stance_in_prose(
    previous: str, before: str, after: str, following: str, *, lead: str, heading: str
) -> Stance:
    """`before` and `after` are the rest of its line, and `lead` introduces its list or fence."""
    if not _STARTS_BLOCK.match(before or "x") and not previous.startswith("#"):
        before = f"{previous} {before}"
    if not _STARTS_BLOCK.match(following):
        after = f"{after} {following}"
    if before.count("`") % 2:  # it is inside a code span, whose other words are no prose
        if "e.g." in before.rpartition("`")[2]:
            return Stance.ABSENT
        before, after = before.rpartition("`")[0], after.partition("`")[2]
    before = _SENTENCE_END.split(_CODE.sub("_", before[-_REACH * 4 :]))[-1][-_REACH:]
    after = _SENTENCE_END.split(_CODE.sub("_", after[: _REACH * 4]))[0][:_REACH]
    before, after = before.replace("_", " "), after.replace("_", " ")
    above = _CODE.sub(" ", f"{heading[:_REACH]}\n{_SENTENCE_END.split(lead[-_REACH:])[-1]}")
    is_absent = _IS_OPTIONAL.search(f"{before} {after}") or _LIST_OF_ABSENT.search(above)
    before = _IF.sub("", before) if _OUTCOME.match(after) else before
    if is_absent or _BEFORE.search(before) or _AFTER.match(after):
        return Stance.ABSENT
    is_sample_name = _NAMING.search(before) and calls_it_an_example(before)
    if is_sample_name or _SHOWS_FORM.search(before):
        return Stance.ABSENT  # it shows the form of a name
    is_past_tense = re.match(r"\W*(?:was|were|had)\b", after)
    if is_past_tense or _IS_GONE.search(f"{before} {after} {above}"):
        return Stance.PAST
    return Stance.EXAMPLE if calls_it_an_example(f"{before} {above}") else Stance.PLAIN
