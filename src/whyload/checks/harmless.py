"""Recognize the loading faults by which no agent loses any text, so that they need no edit."""

from collections import Counter

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault
from whyload.checks.rules.cuts import CUT
from whyload.checks.rules.pointers import STUB_WORDS
from whyload.checks.rules.rejected import BROKEN_IMPORT, SHADOWED
from whyload.checks.rules.twice import LOADS_TWICE
from whyload.formats.outline import body_of
from whyload.model import Kind, Status, Tier
from whyload.regexes import regex
from whyload.runs.naming import name_in

_IMPORT = regex(r"(?<!\S)@(\S+)")
_FEWEST_OWN_WORDS = 12  # on a line that has something to say besides its pointer
_GIVES_A_RULE = regex(r"(?i)\b(?:never|always|must|not|don't|avoid|only|but|unless|except)\b")
_SECOND_SENTENCE = regex(r"[.!?;]\s+\S")


def why_harmless(audit: Audit, fault: Fault, harness: str) -> str | None:
    if fault.rule is SHADOWED and _only_points_to_rival(audit, fault):
        return "it only points to the file that takes its place"
    if fault.rule is BROKEN_IMPORT and _imports_a_rule(audit, fault, harness):
        return "that rule loads by itself"
    if fault.rule in (CUT, LOADS_TWICE) and _is_behind_a_link(audit, fault, harness):
        return "a symlink brings all of it at launch, and only work in its folder repeats it"
    return None


def _only_points_to_rival(audit: Audit, fault: Fault) -> bool:
    body = body_of(audit.text(fault.path))
    lines = [line for line in body.split("\n") if line.strip() and not line.startswith("#")]
    rivals = [cause.path for cause in fault.causes if cause.path != fault.path]
    if len(lines) != 1 or not rivals or len(body.split()) > STUB_WORDS:
        return False
    if _GIVES_A_RULE.search(body) or _SECOND_SENTENCE.search(lines[0]):
        return False
    if audit.kind_of(rivals[0]) is Kind.SKILL:
        is_call = "skill" in lines[0].lower() and len(lines[0].split()) < _FEWEST_OWN_WORDS
        return is_call and name_in(rivals[0]) in lines[0]
    return paths.name(rivals[0]) in lines[0] and paths.parent(rivals[0]) == paths.parent(fault.path)


def _imports_a_rule(audit: Audit, fault: Fault, harness: str) -> bool:
    written = _IMPORT.findall(audit.line(fault.path, fault.line)) if fault.line else []
    meant = [paths.join(audit.env.root, one) for one in written]
    rules = [audit.readers(path).get(harness) for path in meant]
    # An import asks for the text on every request, which a scoped rule does not give.
    return bool(rules) and all(
        rule and rule.kind is Kind.RULE and rule.tier is Tier.ALWAYS for rule in rules
    )


def _is_behind_a_link(audit: Audit, fault: Fault, harness: str) -> bool:
    """A team may keep its root file in docs/, and link to it from the root."""
    is_below = not paths.is_within(audit.env.cwd, paths.parent(fault.path))
    if not is_below or audit.kind_of(fault.path) is not Kind.INSTRUCTION:
        return False
    key = "linked at launch", audit, harness
    return fault.path in audit.tree.remember(key, lambda: _linked_at_launch(audit, harness))


def _linked_at_launch(audit: Audit, harness: str) -> set[str]:
    """Find the files that the launch sends once and whole, through a symlink."""
    decisions = (d for trace in audit.traces if trace.harness == harness for d in trace.decisions)
    sent = {
        d.path for d in decisions if (d.tier, d.status, d.via) == (Tier.ALWAYS, Status.LOADED, None)
    }
    routes = Counter(map(audit.real, sent))
    return {real for real, count in routes.items() if count == 1 and real not in sent}
