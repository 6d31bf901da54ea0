"""One launch of a harness: the order in which its mechanisms reach each request."""

from collections.abc import Iterable
from typing import ClassVar

from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.callables import Agents, Commands, Skills
from whyload.mechanisms.chain import Instructions
from whyload.mechanisms.compaction import Conversation
from whyload.mechanisms.hooks import Hooks
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.parsed_files import as_state_file
from whyload.mechanisms.plugins.search import PluginSearch
from whyload.mechanisms.rules import Rules
from whyload.mechanisms.servers import Servers
from whyload.mechanisms.settings import Settings
from whyload.model import Candidate, Code, Problem, Step
from whyload.runs.run import Run


class Session:
    """Plays a declaration as it stands. Subclass it where requests are ordered otherwise."""

    # The mechanisms of a thread's first request, in order.
    opening: ClassVar[tuple[type[Mechanism], ...]] = (Instructions, Rules, Skills, Agents)
    # The mechanisms that add to the result of work on a file, in order.
    on_touch: ClassVar[tuple[type[Mechanism], ...]] = (Instructions, Rules)

    def __init__(self, run: Run) -> None:
        self.run = run
        self.settings = run.use(Settings)

    def launch(self) -> None:
        """Make the first request, the scenario's prompt included."""
        run = self.run
        if cost := run.harness.cost:
            run.own_cost(cost.tokens, cost.model, cost.fact.basis)
        self.send(self.opening)
        self.send((Commands, Hooks, Servers, NearMisses))
        if not run.use(Skills).send_typed(run.scenario.prompt):
            run.use(Commands).answer(run.scenario.prompt)

    def send(self, mechanisms: Iterable[type[Mechanism]]) -> None:
        for mechanism in mechanisms:
            self.run.use(mechanism).send()

    def touch(self, step: Step) -> None:
        """The model reads, edits or writes a file, which need not exist."""
        for mechanism in self.on_touch:
            self.run.use(mechanism).touch(step)

    def enter(self, folder: str) -> None:
        """Report what reading any file in `folder` would bring. Folders above it come first."""
        for mechanism in self.on_touch:
            self.run.use(mechanism).enter(folder)

    def use_skill(self, name: str) -> None:
        skills = self.run.use(Skills)
        if skill := skills.by_name.get(name):
            skills.send_body(skill)
        else:
            self.run.refuse_step(f"it has no skill named {name}")

    def delegate(self, name: str) -> None:
        agents = self.run.use(Agents)
        if agent := agents.by_name.get(name):
            with self.run.child(name):
                agents.send_body(agent)
        else:
            self.run.refuse_step(f"it has no subagent named {name}")

    def shell(self, command: str) -> None:
        """The model runs a command in its shell. whyload itself never runs it."""

    def compact(self) -> None:
        """The harness replaces the conversation so far by a summary."""
        run = self.run
        if not (declared := run.harness.compaction):
            reason = f"what a compaction drops in {run.harness.name} is not known, so all is kept"
            run.notice(run.env.cwd, None, Problem(Code.UNPREDICTABLE, reason, ""))
            return
        run.use(Conversation).summarize(declared)
        for mechanism in (Instructions, Skills, Hooks):
            run.use(mechanism).compact()
        if declared.start_source:
            self.start_hooks(declared.start_source)

    def start_hooks(self, source: str) -> None:
        """Run the hooks of a session's start. `source` tells them why it starts."""

    def why_unread(self, candidate: Candidate) -> Problem | None:
        """Say why no launch and no touch brings this file, where the general answer is poor."""
        of_plugin = self.run.use(PluginSearch).why_unread(candidate)
        near = of_plugin or self.run.use(NearMisses).why_unread(candidate)
        return near or as_state_file(self.run, candidate)
