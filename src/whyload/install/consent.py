"""Decide what of a dependency is installed, given what the user has agreed to."""

from collections.abc import Collection, Mapping, Sequence

from msgspec import Struct

from whyload.errors import Refusal
from whyload.globs import glob_matcher
from whyload.harnesses import built_in, built_in_ids
from whyload.install import code_digest, hidden_unicode
from whyload.install.approvals import Approvals
from whyload.install.armed import Armed, disarmed, judged, unambiguous
from whyload.model import Kind
from whyload.packages.contents import Contents
from whyload.packages.support import Shipped
from whyload.spec.harness import Harness


class Decision(Struct, frozen=True):
    shipped: list[Shipped]
    allowed: str  # the hashes for the lock
    notes: list[str]
    withheld: str | None = None  # the warning, if its code is left out


class Consent:
    """`offered` is what each package would install. `narrowed` are this one's targets, if any."""

    def __init__(
        self,
        contents: Contents,
        offered: Mapping[str, list[Shipped]],
        approvals: Approvals,
        narrowed: Collection[str] | None,
        earlier: "Consent | None" = None,
    ) -> None:
        """`earlier` is about the same package with the skills that this install removes."""
        self._earlier = earlier
        self._contents, self._offered, self._approvals = contents, offered, approvals
        self._name, self._narrowed = contents.package.id, narrowed
        self._shipped = [unambiguous(one) for one in offered[self._name]]
        self._recorded = approvals.recorded(self._name)

    def decide(self, targets: Sequence[str]) -> Decision:
        """Raises Refusal for hidden Unicode that the user has not allowed."""
        all_judged = [self._judged(one, targets) for one in self._shipped]
        code = [armed for armed in all_judged if armed.can_run]
        words = list(dict.fromkeys(line for armed in code for line in armed.in_words()))
        unicode_hash, notes = self._allowed_unicode(words)
        if not code:
            return Decision(self._shipped, unicode_hash, notes)
        if code_hash := self._agreed_hash(code, words, targets):
            return Decision(self._shipped, f"{code_hash} {unicode_hash}".strip(), notes)
        rest = [one for armed in all_judged if (one := self._without_code(armed, targets))]
        return Decision(rest, unicode_hash, notes, self._warning(words))

    def _judged(self, one: Shipped, targets: Sequence[str]) -> Armed:
        served = [name for name in targets if self._narrowed is None or name in self._narrowed]
        return judged(one, served, personal=self._contents.package.site.personal)

    def _digest_for(self, targets: Sequence[str]) -> str:
        all_judged = (self._judged(one, targets) for one in self._shipped)
        code = [armed for armed in all_judged if armed.can_run]
        return code_digest.digest_of(self._name, code, self._offered)

    def _is_recorded(self, targets: Sequence[str]) -> bool:
        served = targets, built_in_ids(), [*targets, *self._approvals.old.targets]
        return any(self._digest_for(one) in self._recorded for one in served)

    def _agreed_hash(self, code: list[Armed], words: list[str], targets: Sequence[str]) -> str:
        """Return the hash to record if the user agrees to this code, or else an empty string."""
        name, approvals = self._name, self._approvals
        digest = code_digest.digest_of(name, code, self._offered)
        if digest in self._recorded:
            return digest
        if self._recorded:  # consent that was given for more targets holds for fewer
            if (for_all := self._digest_for(built_in_ids())) in self._recorded:
                return for_all
            if self._digest_for([*targets, *approvals.old.targets]) in self._recorded:
                return digest
            if self._earlier and self._earlier._is_recorded(targets):  # and for fewer skills
                return digest
        has_run = all(armed.is_program for armed in code) and approvals.has_run_under_apm(name)
        has_run = has_run or all(self._is_in_use(armed.shipped, targets) for armed in code)
        return digest if approvals.is_flagged(name) or has_run or approvals.ask(name, words) else ""

    def _is_in_use(self, one: Shipped, targets: Sequence[str]) -> bool:
        """Say whether each target that could run this skill's code has it already, unchanged."""
        files = self._approvals.present.get((self._name, one.primitive.name))
        if not files or one.primitive.kind is not Kind.SKILL or one.support:
            return False
        lacking = [name for name in targets if not _reads_any(built_in(name), files)]
        return not self._judged(one, lacking).can_run

    def _without_code(self, armed: Armed, targets: Sequence[str]) -> Shipped | None:
        """What can still run after it is disarmed, as a hook can, stays out whole."""
        if not armed.can_run:
            return armed.shipped
        rest = disarmed(armed)
        return None if self._judged(rest, targets).can_run else rest

    def _warning(self, words: list[str]) -> str:
        name = self._name
        if any(not one.startswith(hidden_unicode.MARK) for one in self._recorded):
            news = f"{name} has changed or gained code since you agreed to it. It"
        elif name in self._approvals.old.packages:
            news = f"{name} was installed before, but you have not agreed to its code. It"
        else:
            news = name
        return (
            f"{news} would run code, which is left out until you agree with "
            f"`whyload install --allow {name}`: {'; '.join(words)}"
        )

    def _allowed_unicode(self, code: list[str]) -> tuple[str, list[str]]:
        """Hash its files with hidden characters, and give a note if that hash is new."""
        name, affected = self._name, hidden_unicode.affected_files(self._contents, self._shipped)
        digest = hidden_unicode.digest_of(affected) if affected else ""
        if not affected or digest in self._recorded:
            return digest, []
        places = list(dict.fromkeys(place for file in affected for place in file.places()))
        if name in self._approvals.named:
            return digest, [f"{name} has hidden Unicode, which you allowed: {'; '.join(places)}"]
        also = ["the same flag agrees to its code:", *code] if code else []
        raise Refusal(
            f"{name} has hidden Unicode, which a model reads and a reviewer does not see",
            f"look at those lines; if they are harmless, run this again with `--allow {name}`",
            details=[*places, *also],
        )


def _reads_any(harness: Harness, files: Sequence[str]) -> bool:
    return any(glob_matcher(place.pattern)(file) for place in harness.places for file in files)
