"""Tell what a prompt asks for from what it forbids or reports as done. It knows English only.

A doubtful clause stays in the request: "the deploy does not work" has a negation, and still
calls for the skill.
"""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _phrases(text: str) -> tuple[str, ...]:
    """Each phrase has a space on both sides, so that it matches whole words only."""
    return tuple(f" {phrase.strip()} " for phrase in text.split(","))


_CLAUSE_ENDS = tuple(",;:.!?)—–")  # noqa: RUF001
_DASHES = _words("- -- — –")  # noqa: RUF001
_CLAUSE_OPENERS = _words("but so then because however")
_PUNCTUATION = "\"'`*_([“”" + "".join(_CLAUSE_ENDS)
# These may stand before an order without being its subject.
_LEAD_INS = _words("actually also and but just now oh ok okay please pls so then yes")

# These refuse the rest of a clause: the first only at its start, the second anywhere in it.
_OPENING_REFUSALS = _phrases("""
    dont, do not, never, not, lets not, skip, ignore, forget, hold off, omit, leave out, nevermind,
    nothing to, under no circumstances, on no account
""")
_REFUSALS = _phrases("""
    no need to, no need for, without, instead of, rather than, except, and dont, and do not,
    please dont, please do not, said dont, said do not, said not to, you not to, can you not,
    could you not, and skip, can skip, lets skip, you dont need, you do not need, you dont have to,
    sure you dont, sure not to, careful not to, you must not, you mustnt, you should not,
    you shouldnt, were not going to, im not going to, not asking for, not asking you to,
    isnt about, is not about
""") + tuple(
    f" {negation} {verb} {follower} "
    for negation in ("dont", "do not")
    for verb in ("want", "need")
    for follower in ("to", "you", "a", "an", "any", "it")
)
# These refuse a clause when an action follows: "avoid deploying", but not "avoid deadlocks".
_REFUSALS_OF_ACTIONS = _phrases("""
    avoid, stop, refrain from, were not, we are not, im not, i am not, we wont be, i wont be
""")
# After a refusal, these cancel it ("don't forget to") or report a state ("not sure how").
_CANCELLERS = _words("""
    forget forgetting skip skipping stop hesitate fail break miss omit know understand remember see
    think sure able only working all every seeing getting you we
""")
_NEGATIONS = _words("cannot cant doesnt dont never not wont")
# These open an aside that parts a negation from its verb: "do not, for any reason, deploy".
_ASIDE_OPENERS = _words("at ever for i in on repeat under")
# These dismiss the subject that stands before them.
_DISMISSALS = _phrases("""
    can wait, not needed, isnt needed, arent needed, not necessary, isnt necessary, not required,
    is unnecessary, out of scope
""")
_COMPLETIONS = _phrases("""
    is done, are done, is finished, are finished, is complete, is fine, are fine, went fine,
    went well, went through, succeeded, is sorted, taken care of, done with, finished with
""")
_NEEDED = _words("necessary needed required")
_SPEAKERS = _words("i ive we weve")
_IRREGULAR_PAST = _words("built did done made ran sent took written wrote")
_UNCHANGED_IN_PAST = _words("cut put read run set")
_AUXILIARIES = _words("are been has have is its just")
_ATTEMPTS = _words("asked attempted started tried")
_NEXT_STEPS = _words("now next just so")
_ORDERS = _words("add change fix move please remove rename run update write")
_SHORT_REPORT = 6  # words; a longer one is the background of the request
_CONDITIONS = _words(
    "if when once whether until after check verify ensure sure is are has have why how"
)
# After a report, these show that the thing reported is still the subject.
_STILL_THE_SUBJECT = _words("but however yet it its they them still too again")
_TROUBLE = _words("broke broken crashed crashes error errors failed fails hangs stuck wrong")


def split_request(text: str) -> tuple[str, str]:
    """Return the part of the text that asks for something, and the part that it sets aside."""
    clauses = _joined_over_asides(_clauses(text))
    plain = [[_plain(word) for word in clause] for clause in clauses]
    wanted: list[str] = []
    unwanted: list[str] = []
    list_end = 0
    for number, (clause, words) in enumerate(zip(clauses, plain, strict=True)):
        following = plain[number + 1] if number + 1 < len(plain) else []
        start, end = (0, len(words)) if number < list_end else _unwanted_span(words, following)
        if start < end == len(words) and number >= list_end:
            list_end = _end_of_list(clauses, number)
        wanted += clause[:start] + clause[end:]
        unwanted += clause[start:end]
    return (" ".join(wanted), " ".join(unwanted)) if unwanted else (text, "")


def _clauses(text: str) -> list[list[str]]:
    clauses: list[list[str]] = []
    for line in text.splitlines():
        clauses.append([])
        for word in line.split():
            if word in _DASHES or word[0] == "(" or word.lower() in _CLAUSE_OPENERS:
                clauses.append([])
            if word not in _DASHES:
                clauses[-1].append(word)
            if word.endswith(_CLAUSE_ENDS):
                clauses.append([])
    return [clause for clause in clauses if clause]


def _joined_over_asides(clauses: list[list[str]]) -> list[list[str]]:
    """Make one clause of a bare negation, the aside after it and the order that it forbids."""
    joined: list[list[str]] = []
    for clause in clauses:
        if len(joined) > 1 and _is_interrupted(*joined[-2:]):
            joined[-2:] = [[*joined[-2], *joined[-1], *clause]]
        else:
            joined.append(clause)
    return joined


def _is_interrupted(clause: list[str], aside: list[str]) -> bool:
    if not (clause[-1].endswith(",") and aside[-1].endswith(",")):
        return False
    said = [word for word in map(_plain, clause) if word not in _LEAD_INS]
    return said in (["do", "not"], ["dont"], ["never"]) and _plain(aside[0]) in _ASIDE_OPENERS


def _end_of_list(clauses: list[list[str]], first: int) -> int:
    """Find the clause after a list such as "do not commit, push or deploy", or return 0."""
    for number in range(first + 1, len(clauses)):
        clause = clauses[number]
        if not clauses[number - 1][-1].endswith(","):
            break
        if "or" in clause[:2] or "nor" in clause[:2]:
            return number + 1
        if len(clause) > 1:
            break
    return 0


def _plain(word: str) -> str:
    return word.lower().strip(_PUNCTUATION).replace("'", "").replace("\u2019", "")


def _unwanted_span(words: list[str], following: list[str]) -> tuple[int, int]:
    """Say where the unwanted words of a clause start and end."""
    first = next((at for at, word in enumerate(words) if word not in _LEAD_INS), len(words))
    if not (rest := words[first:]):
        return 0, 0
    line = f" {' '.join(rest)} "
    if refusal := _refusal(line):
        start, object_start = (first + place for place in refusal)
        return start, _end_of_object(words, object_start)
    if _is_dismissed(rest, line) or _is_done(rest, line, following):
        return first, _end_of_object(words, first + 1)
    return 0, 0


def _refusal(line: str) -> tuple[int, int] | None:
    """Return the number of the word that starts the first refusal, and of the word after it."""
    before, without, _ = line.partition(" without ")
    if without and not _NEGATIONS.isdisjoint(before.split()):
        return None  # "we cannot ship without a deploy" asks for one
    found = [(0, cue) for cue in _OPENING_REFUSALS if line.startswith(cue)]
    found += [(line.find(cue), cue) for cue in (*_REFUSALS, *_REFUSALS_OF_ACTIONS) if cue in line]
    for at, cue in sorted(found):
        after = line[at + len(cue) :].partition(" ")[0]
        if after in _CANCELLERS or (cue == " not " and after.endswith("ing")):
            return None
        if after.endswith("ing") or cue not in _REFUSALS_OF_ACTIONS:
            return line.count(" ", 0, at), line.count(" ", 0, at + len(cue) - 1)
    return None


def _end_of_object(words: list[str], start: int) -> int:
    """A new order may follow with no comma, as in "skip the tests and deploy"."""
    for at in range(start + 1, len(words) - 1):
        after = words[at + 1]
        is_parallel = at == start + 1 or _is_past(after) or after.endswith("ing")
        if words[at] in ("just", "now") or (words[at] == "and" and not is_parallel):
            return at
    return len(words)


def _is_dismissed(words: list[str], line: str) -> bool:
    first, last = words[0], words[-1]
    if first == "no":
        is_bare = len(words) == 2 or last in ("please", "today", "now")
        return is_bare or not _NEEDED.isdisjoint(words[2:5])
    if first == "leave":
        return last in ("alone", "untouched", "is", "later", "me")
    if first in ("ill", "well") or words[:2] in (["i", "will"], ["we", "will"]):
        return last in ("later", "myself", "ourselves", "tomorrow")
    return _CONDITIONS.isdisjoint(words[:1]) and any(cue in line for cue in _DISMISSALS)


def _is_done(words: list[str], line: str, following: list[str]) -> bool:
    if words[0] in _CONDITIONS or not _TROUBLE.isdisjoint(words + following):
        return False
    if not (_STILL_THE_SUBJECT.isdisjoint(following[:3]) and _ATTEMPTS.isdisjoint(words)):
        return False
    if any(cue in line for cue in _COMPLETIONS):
        return _CONDITIONS.isdisjoint(words[:2])
    if "already" in words:
        nearby = words[: words.index("already") + 3]
        return any(map(_is_past, nearby)) or not _UNCHANGED_IN_PAST.isdisjoint(nearby)
    next_word = following[0] if following else ""
    moves_on = next_word in _NEXT_STEPS or (next_word in _ORDERS and len(words) <= _SHORT_REPORT)
    return moves_on and any(
        _is_past(word) and (not before or before in _SPEAKERS or before in _AUXILIARIES)
        for before, word in zip(["", *words], words[:_SHORT_REPORT], strict=False)
    )


def _is_past(word: str) -> bool:
    return word in _IRREGULAR_PAST or (word.endswith("ed") and not word.endswith("eed"))
