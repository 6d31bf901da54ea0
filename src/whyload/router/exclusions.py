"""Read the clauses of a description that say what a skill is not for."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

    from whyload.router.analyzer import Analyzer

_CHARACTERS_READ = 4000
_OPENERS = (
    *(
        f"{negation} {verb}"
        for negation in ("do not", "don't", "don\u2019t", "never")
        for verb in ("use", "trigger", "invoke", "load", "activate", "apply")
    ),
    *("should not be used", "not to be used"),
    *(f"does not {verb}" for verb in ("cover", "handle", "apply", "support")),
    *("not for", "not when", "not intended", "not meant", "when not to use", "skip for"),
    *("skip when", "skip if"),
)
# An opener starts a clause or follows one of these, unlike "when pages do not load".
_LEAD_INS = ("and", "but", "is", "it", "skill", "this")
# These end the list of excluded tasks, and start to say where they belong.
_REDIRECTIONS = (" use ", " route ", " see ", " that is ", " those ", " instead", " -> ", " → ")
_SEPARATORS = (" or ", " nor ", " and ", "|")


def split_exclusions(description: str) -> tuple[str, list[str]]:
    """What a skill is for, and each clause that says what it is not for, without its opener."""
    purposes, exclusions = [], []
    for whole in " ".join(description[:_CHARACTERS_READ].split()).split(". "):
        sentence, referred = _split_referral(whole)
        exclusions += referred
        start, end = _find_opener(sentence)
        purposes.append(sentence[:start])
        if start < end:
            exclusions.append(sentence[end:].lower())
    return ". ".join(filter(None, purposes)), exclusions


def _split_referral(sentence: str) -> tuple[str, list[str]]:
    """Take out the tasks that "For logos, see branding" or "; use branding for logos" refers on."""
    if sentence.startswith("For "):
        for verb in (", see ", ", use "):
            task, _, other = sentence.partition(verb)
            if _names_a_skill(other):
                return "", [task.lower()]
    own, _, rest = sentence.partition("; use ")
    other, _, task = rest.partition(" for ")
    return (own, [task.lower()]) if task and _names_a_skill(other) else (sentence, [])


def _names_a_skill(text: str) -> bool:
    words = [word for word in text.rstrip(".").split() if word not in ("the", "skill", "instead")]
    return 0 < len(words) <= 2 and words[0] not in ("also", "it", "only", "this", "when")


def _find_opener(sentence: str) -> tuple[int, int]:
    """Find the start and end of the first opener. With none, both are the sentence's end."""
    # Lowering "İ" alone adds a character, which would shift the places.
    lowered = sentence.replace("İ", "I").lower()
    spans = [(len(sentence), len(sentence))]
    for opener in _OPENERS:
        if (start := lowered.find(opener)) < 0:
            continue
        end, before = start + len(opener), lowered[:start].rstrip().rpartition(" ")[2]
        starts_clause = (
            sentence[start].isupper() or not before[-1:].isalnum() or before in _LEAD_INS
        )
        if starts_clause and not lowered[end : end + 1].isalnum():
            spans.append((start, end))
    return min(spans)


def pack_exclusions(
    analyzer: Analyzer, clauses: list[str], header: set[bytes], everyday: Container[bytes]
) -> bytes:
    """Write a line for each excluded task: terms that the purpose lacks, "|", the others.

    One bytes object a skill loads faster than nested lists do.
    """
    lines = []
    for clause in clauses:
        for task in _tasks(clause):
            terms = [term for term in dict.fromkeys(analyzer.terms(task)) if term not in everyday]
            if foreign := [term for term in terms if term not in header]:
                shared = [term for term in terms if term in header]
                lines.append(b" ".join(foreign) + b"|" + b" ".join(shared))
    return b"\n".join(lines)


def _tasks(clause: str) -> list[str]:
    outside = "".join(part.rpartition(")")[2] for part in clause.split("("))
    tasks = []
    for part in outside.replace("—", ";").split(";"):
        listed = f" {part}"
        for redirection in _REDIRECTIONS:
            listed = listed.partition(redirection)[0]
        for separator in _SEPARATORS:
            listed = listed.replace(separator, ",")
        tasks += listed.split(",")
    return tasks


def count_excluded_terms(packed: bytes, prompt_terms: set[bytes]) -> int:
    """Return the most terms that the prompt shares with an excluded task that it asks for."""
    most = 0
    for line in packed.splitlines():
        foreign, shared = (part.split() for part in line.split(b"|"))
        foreign_found = len(prompt_terms.intersection(foreign))
        found = foreign_found + len(prompt_terms.intersection(shared))
        if 2 * foreign_found > len(foreign) and 3 * found >= 2 * len(foreign + shared):
            most = max(most, found)
    return most
