"""What a move may change: its section arrives as the new home has it, and nothing else differs."""

from collections.abc import Collection, Mapping, Sequence

from whyload.advice.homes import Home
from whyload.advice.links import without_targets
from whyload.edits import Plan
from whyload.formats.comparable import lines_of
from whyload.model import Code
from whyload.proof import Intent
from whyload.proof.reach import Loss, Reach, Route, Sureness
from whyload.spec.harness import Harness

_LEAST_SURENESS = {
    Home.DELETE: Sureness.ALWAYS,
    Home.RULE: Sureness.SCOPED,
    Home.SKILL: Sureness.ON_DEMAND,
    Home.PROMPT: Sureness.INVOKED,
    Home.AGENT: Sureness.INVOKED,
    Home.DOCUMENT: Sureness.NEVER,  # no harness loads it: the move checks the pointer and the rules
}


class MoveIntent(Intent):
    adds_text = False

    def __init__(
        self, plan: Plan, moved: Sequence[tuple[str, Home]], targets: Sequence[Harness]
    ) -> None:
        """`moved` holds each text that leaves, with its new home."""
        super().__init__(targets)
        self._plan = plan
        self._holds_import = any("@" in text for text, _ in moved)
        # A line with two homes must reach the surer one, and a deleted copy follows its original.
        order = sorted(moved, key=lambda one: (one[1] is not Home.DELETE, _LEAST_SURENESS[one[1]]))
        self._moved = {words: home for text, home in order for words in lines_in(text)}

    def plain(self, text: str) -> str:
        return without_targets(text)

    def asks_for(self, loss: Loss, before: Reach) -> bool:
        home = self._moved.get(loss.words)
        if home is None or (home is Home.DELETE and loss.missed_files):
            return False
        return loss.after >= min(loss.before, _LEAST_SURENESS[home])

    def may_bring(self, route: Route, words: str, before: Reach) -> bool:
        """Allow the words that wrap the section, and text that only a cap kept from the harness."""
        tree = before.workspace.tree
        if words in tree.remember(("cut off", before), lambda: _lines_of_cut_files(before)):
            return True
        path = tree.resolve(route.path) or tree.landing_place(route.path)
        is_new = path in self._plan.after and words not in lines_in(tree.text(path) or "")
        return is_new and words not in self._moved

    def way_out(self, loss: Loss) -> str | None:
        if loss.words not in self._moved and self._holds_import:
            return "the section imports that file: take the import out of it first"
        if loss.harness not in (target.id for target in self.targets):
            return (
                f"add {loss.harness} to --harness, or list the agents that your team uses "
                "under `harnesses` in whyload.toml"
            )
        return None


def lines_in(text: str) -> Mapping[str, str]:
    """Return the lines of `text` as the proof of a move compares them."""
    return lines_of(without_targets(text))


def reads_any(reach: Reach, files: Collection[str]) -> bool:
    """Whether the harness gets one of `files`, or would but for a cap."""
    resolve = reach.workspace.tree.resolve
    decisions = reach.decisions.items()
    return any(resolve(path) in files for path, d in decisions if d.tier or d.code is Code.CUT)


def _lines_of_cut_files(reach: Reach) -> set[str]:
    cut = (path for path, decision in reach.decisions.items() if decision.code is Code.CUT)
    return {words for path in cut for words in lines_in(reach.workspace.tree.text(path) or "")}
