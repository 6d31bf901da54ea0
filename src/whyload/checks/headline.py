"""Write the two sentences that open `show` and the report: who pays most, and the worst gap."""

from collections.abc import Iterable, Sequence

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Severity
from whyload.checks.policy import Policy
from whyload.checks.relevance import is_in_payload
from whyload.checks.rules import cuts, rejected, unread
from whyload.checks.shares import is_shared
from whyload.explain.overview import HarnessCost
from whyload.formats import generated
from whyload.model import TEXT_KINDS, Kind
from whyload.privacy.credentials import redacted
from whyload.privacy.files import is_quotable
from whyload.wording import plural, series

_GAPS = (
    *(rejected.CANNOT_START, rejected.SHADOWED, rejected.FRONTMATTER, rejected.BROKEN_IMPORT),
    *(rejected.UNREADABLE, rejected.BAD_SETTINGS, rejected.SWITCHED_OFF),
    *(unread.MISPLACED, unread.NEVER_READ, cuts.CUT, cuts.LISTING_CUT),
)
_UNLOADED = (rejected.SHADOWED, rejected.UNREADABLE, unread.MISPLACED, unread.NEVER_READ)
_VERBS = {
    **{rule.id: "does not load" for rule in (*_UNLOADED, rejected.SWITCHED_OFF)},
    rejected.CANNOT_START.id: "does not start with",
    rejected.FRONTMATTER.id: "does not take the frontmatter of",
    rejected.BROKEN_IMPORT.id: "does not follow an import in",
    cuts.LISTING_CUT.id: "does not list the whole description of",
}


def headline(audit: Audit, costs: Sequence[HarnessCost], *, is_for_others: bool = False) -> str:
    """With `is_for_others`, it repeats no reason that may quote a private file."""
    audited = [cost for cost in costs if cost.harness in audit.harnesses]
    return redacted(f"{_dearest(audited)} {_worst_gap(audit, is_for_others)}")


def _dearest(costs: list[HarnessCost]) -> str:
    top = max(costs, key=lambda cost: cost.always)
    if not (top.always and (share := top.largest)):
        if any(cost.uncounted for cost in costs):
            return "No agent loads any text of yours on every request, but the total is incomplete."
        return "No agent loads any of your files on every request."
    payers = [cost.harness for cost in costs if (cost.always, cost.largest) == (top.always, share)]
    verb = f"pay{'s' * (len(payers) == 1)}{' most' * (len(payers) < len(costs))}"
    total = f"{'at least ' * bool(top.uncounted)}{plural(top.always, 'token')}"
    part = "all" if share.tokens == top.always else f"{share.tokens:,}"
    repeats = f", which is sent {share.times_sent} times" if share.times_sent > 1 else ""
    return (
        f"{series(payers, most=4)} {verb} for your files: {total} on every request, "
        f"{part} of them for {share.label}{repeats}."
    )


def _worst_gap(audit: Audit, is_for_others: bool) -> str:
    """The rules of `check` know which silent files are harmless, such as a copy or a stub."""
    found = (fault for module in (unread, rejected, cuts) for fault in module.find(audit))
    counted = Policy(audit).judge(fault for fault in found if fault.rule in _GAPS).counted
    counted = [one for one in counted if not audit.stand_ins.of(one.harness or "", one.path)]
    grave = [fault for fault in counted if fault.level is not Severity.NOTE]
    has_errors = any(fault.level is Severity.ERROR for fault in grave)
    uneven = {} if has_errors else _reaching_only_some(audit)
    if len(uneven) > len({fault.path for fault in grave}):
        path, lacking = next(iter(uneven.items()))
        more = f", the largest of {len(uneven)} such files" if len(uneven) > 1 else ""
        gap = _saying(lacking, "does not get", audit.show(path))
        return f"Some text reaches only some of your agents: {gap}{more}."
    texts = (one for one in counted if audit.kind_of(one.path) in TEXT_KINDS)
    if not (gaps := grave or [one for one in texts if not is_in_payload(audit, one.path)]):
        return "No file is misplaced or cut off; `whyload check` looks for other faults."
    worst = min(gaps, key=lambda fault: _mildness(audit, fault))
    alike = (one for one in gaps if (one.path, one.message) == (worst.path, worst.message))
    who = list(dict.fromkeys(one.harness for one in alike if one.harness))
    verb = _VERBS.get(worst.rule.id, "does not take all of")
    lead = f"The worst gap is that {_saying(who, verb, audit.show(worst.path))}"
    if is_for_others and not _are_quotable(audit, [worst.path, *(c.path for c in worst.causes)]):
        return f"{lead}."
    return f"{lead}: {worst.message.partition('. ')[0].removesuffix('.')}."


def _saying(who: Sequence[str], verb: str, what: str) -> str:
    verb = verb.replace("does", "do") if len(who) > 1 else verb
    return f"{series(who, most=4) or 'an agent'} {verb} {what}"


def _reaching_only_some(audit: Audit) -> dict[str, list[str]]:
    """Map the files whose text only some agents get, largest first, to the others."""
    shared = (one for one in audit.reachable(*TEXT_KINDS, Kind.SKILL) if is_shared(audit, one[0]))
    written = (path for path, _ in shared if generated.MARK not in audit.text(path))
    lacking = {
        path: [
            name
            for name in (audit.harnesses if audit.knows_harnesses else ())
            if not (audit.text_arrives_anyway(path, name) or audit.stand_ins.of(name, path))
        ]
        for path in sorted(written, key=lambda path: (-len(audit.text(path)), path))
    }
    return {path: names for path, names in lacking.items() if names}


def _mildness(audit: Audit, fault: Fault) -> tuple[bool, bool, int, bool, int]:
    """Text that every request should hold comes first, and then errors before warnings."""
    candidate = audit.candidates.get(fault.path)
    is_at_launch = candidate and candidate.owner in (audit.env.root, audit.env.cwd)
    is_standing = is_at_launch and audit.kind_of(fault.path) is Kind.INSTRUCTION
    return (
        fault.rule is not rejected.CANNOT_START,
        not is_standing,
        fault.level.rank,
        fault.rule in cuts.RULES,  # part of it arrives
        -len(audit.text(fault.path)),
    )


def _are_quotable(audit: Audit, files: Iterable[str]) -> bool:
    return all(is_quotable(audit.tree, audit.env.root, file) for file in files)
