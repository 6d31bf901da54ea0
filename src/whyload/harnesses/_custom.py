"""A harness that the user describes in whyload.toml."""

from whyload import paths
from whyload.config import FILE_NAME, CustomHarness
from whyload.model import Basis, Cause, Code, Fact, Item, Kind, Problem, Step, Tier
from whyload.session import Facts, Harness, Place, Run, Session


def described(harness_id: str, description: CustomHarness) -> Harness:
    facts = Facts()
    fact = facts.documented("instructions", f"It is described in {FILE_NAME}.", FILE_NAME)
    return Harness(
        id=harness_id,
        name=description.name or harness_id,
        basis=Basis.DOCUMENTED,
        facts=facts,
        start=lambda run: _DescribedSession(run, description, fact),
        places=tuple(Place(Kind.INSTRUCTION, name) for name in description.files),
        loads_on_touch=description.start == "file",
    )


class _DescribedSession(Session):
    def __init__(self, run: Run, description: CustomHarness, fact: Fact) -> None:
        super().__init__(run)
        self.description, self.fact = description, fact
        self.sent: set[str] = set()

    def launch(self) -> None:
        if self.description.start == "launch":
            self._discover(self.run.env.cwd, Tier.ALWAYS)

    def touch(self, step: Step) -> None:
        if self.description.start == "file" and paths.is_within(step.target, self.run.env.root):
            self._discover(paths.parent(step.target), Tier.SCOPED)

    def _discover(self, start: str, tier: Tier) -> None:
        folders = paths.downward(self.run.env.root, start)
        chain = [path for folder in folders if (path := self._file_of(folder))]
        if self.description.load == "nearest":
            for farther in chain[:-1]:
                self._shadow(farther, chain[-1], "only the nearest file loads")
            chain = chain[-1:]
        for path in chain:
            item = Item(path, Kind.INSTRUCTION)
            if path not in self.sent and (text := self.run.read(item)) is not None:
                self.sent.add(path)
                self.run.send(item, text.removeprefix("\ufeff"), tier, self.fact)

    def _file_of(self, folder: str) -> str | None:
        options = [paths.join(folder, name) for name in self.description.files]
        first, *others = [path for path in options if self.run.tree.exists(path)] or [""]
        for other in others:
            self._shadow(other, first, "a folder gives one file")
        return first or None

    def _shadow(self, loser: str, winner: str, rule: str) -> None:
        shown = self.run.show(winner)
        reason, fix = f"{rule}, and that is {shown}", f"repeat what still applies in {shown}"
        problem = Problem(Code.SHADOWED, reason, fix, (Cause(winner),), self.fact)
        self.run.reject(Item(loser, Kind.INSTRUCTION), problem)
