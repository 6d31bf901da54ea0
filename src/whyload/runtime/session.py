"""The context of one conversation, for people who write their own agent loop."""

import os
from collections.abc import Iterable, Iterator, Mapping
from enum import StrEnum
from typing import Literal

from msgspec import Struct

from whyload import paths, router
from whyload.engine.opening import open_workspace
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import Tier
from whyload.privacy.credentials import redacted
from whyload.runtime import inspector, listings
from whyload.runtime.catalog import Catalog, Skill
from whyload.runtime.eager import DEFAULT_HARNESSES, eager_files
from whyload.runtime.indexing import LiveIndex
from whyload.wording import nearest, series

Mode = Literal["inspector", "listing", "slugs"]
_LISTING = "skills"
_NEAR_MISSES = 3  # how many skills that did not match the log names in a turn


class Outcome(StrEnum):
    PULLED = "pulled"
    HINTED = "hinted"
    NO_MATCH = "did not match"
    NO_BUDGET = "no budget"
    ALREADY_LOADED = "already loaded"


class Addition(Struct, frozen=True):
    """Text to add to the conversation. `name` is a skill's name, or a file's path."""

    name: str
    tier: Tier
    text: str
    tokens: int


class LogEntry(Struct, frozen=True):
    turn: int
    name: str
    outcome: Outcome
    reason: str


class Session:
    """Each method returns what to add now. Files are read afresh on every call.

    `budget` is in tokens. Eager text and a skill that `/name` forces are sent even past it. `mode`,
    `budget` and `embeddings` default to whyload.toml's. Eager files are those that any of
    `harnesses` would load, each once.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        budget: int | None = None,
        mode: Mode | None = None,
        embeddings: str | None = None,
        harnesses: Iterable[str] = DEFAULT_HARNESSES,
        personal: bool = True,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._folder, self._personal = paths.from_native(folder), personal
        self._variables = dict(os.environ if variables is None else variables)
        self._harnesses = tuple(harnesses)
        self._workspace = workspace = self._opened()
        self._counter, settings = workspace.counter, workspace.config.runtime
        self.budget = settings.budget if budget is None else budget
        self.mode = mode or settings.mode
        if self.mode not in ("inspector", "listing", "slugs"):
            raise WhyloadError(f"unknown mode {mode!r}", "use inspector, listing or slugs")
        self._model = embeddings
        self._index = LiveIndex(self._model)
        self._sent: dict[str, Addition] = {}
        self._spent: dict[str, int] = {}  # by name; old versions stay in the conversation too
        self._role: list[tuple[str, str]] = []  # a child's own texts
        self._turn = 0
        self.log: list[LogEntry] = []

    @property
    def used(self) -> int:
        return sum(self._spent.values())

    def start(self) -> list[Addition]:
        """Return what every request should hold.

        `turn` sends it too, whenever it is new or lost.
        """
        catalog = self._refreshed()
        return self._standing(catalog, quiet=False)

    def touch(self, path: str | os.PathLike[str]) -> list[Addition]:
        """List the scoped rules and nested files for a file that the agent reads or changes."""
        self._workspace = self._opened()
        file = os.fspath(path).replace(os.sep, "/")
        found = eager_files(self._workspace, self._harnesses, file)
        return [
            a
            for name, text in found
            for a in self._send(name, Tier.SCOPED, text, f"{file} is in its scope")
        ]

    def turn(self, prompt: str) -> list[Addition]:
        self._turn += 1
        catalog = self._refreshed()
        added = self._standing(catalog, quiet=True)
        index = self._index.of(self._workspace, catalog)
        forced, routing = inspector.judge(index, catalog.skills, prompt)
        for name in forced:
            added += self._send(
                name, Tier.INVOKED, self._text(catalog.skills[name]), f"/{name} forces it"
            )
        if self.mode == "inspector" and not forced:
            added += self._inspect(catalog, routing)
        return added

    def load_skill(self, name: str) -> list[Addition]:
        """Load a skill at the model's request. Return nothing if it is loaded or does not fit."""
        return self._offer(
            name, self._text(self._shown(self._refreshed(), name)), "the model asked"
        )

    def read_skill_file(self, name: str, path: str) -> list[Addition]:
        """Read a bundled file, from the folder of the skill's SKILL.md and never outside it."""
        catalog = self._refreshed()
        file, text = catalog.bundled_file(self._shown(catalog, name), path)
        return self._offer(self._workspace.env.display(file), text, "the model asked")

    def delegate(self, agent: str) -> "Session":
        """Start a child session. Its start, and not the parent's, holds the body and skills."""
        catalog = self._refreshed()
        if agent not in catalog.agents:
            known = nearest(agent, catalog.agents) or catalog.agents
            raise WhyloadError(
                f"there is no agent {agent!r}", f"there is {series(known) or 'none'}"
            )
        child = Session(
            self._folder,
            budget=self.budget,
            mode=self.mode,
            embeddings=self._model,
            harnesses=self._harnesses,
            personal=self._personal,
            variables=self._variables,
        )
        role = catalog.agents[agent]
        body = redacted(role.body, is_settings=False)
        child._role = [(self._workspace.env.display(role.path), body)]
        for name in role.skills:
            if name in catalog.skills and not catalog.skills[name].is_hidden:
                child._role.append((name, self._text(catalog.skills[name])))
            else:
                child._note(
                    name, Outcome.NO_MATCH, f"{agent} names it, and no such skill is on offer"
                )
        return child

    def compacted(self) -> None:
        """Say that the conversation was summarized, so that all may be sent again."""
        self._sent.clear()
        self._spent.clear()

    def _opened(self) -> Workspace:
        return open_workspace(self._folder, variables=self._variables, personal=self._personal)

    def _refreshed(self) -> Catalog:
        self._workspace = self._opened()
        return Catalog(self._workspace)

    def _shown(self, catalog: Catalog, name: str) -> Skill:
        """Once the user has forced a hidden skill, the model may have its files too."""
        return catalog.skill(name) if name in self._sent else catalog.offered_skill(name)

    def _text(self, skill: Skill) -> str:
        path = self._workspace.env.display(skill.path)
        return inspector.skill_text(skill.name, path, skill.sent_body)

    def _standing(self, catalog: Catalog, *, quiet: bool) -> list[Addition]:
        texts = [*self._role, *eager_files(self._workspace, self._harnesses)]
        skills, room = catalog.skills.values(), self._workspace.config.runtime.listing_budget
        label = f"all {_LISTING}" if _LISTING in catalog.skills else _LISTING  # names are keys
        if self.mode == "listing":
            texts.append((label, listings.with_descriptions(skills, room, self._counter)))
        elif self.mode == "slugs":
            texts.append((label, listings.slugs(skills)))
        wanted = (
            (name, text) for name, text in texts if text and not (quiet and self._holds(name, text))
        )
        return [
            a
            for name, text in wanted
            for a in self._send(name, Tier.ALWAYS, text, "it is always on")
        ]

    def _inspect(self, catalog: Catalog, routing: router.Routing) -> Iterator[Addition]:
        hinted: list[Skill] = []
        for rank, match in enumerate(routing.ranking):
            skill = catalog.skills[match.name]
            reason = (
                f"confidence {match.confidence:.2f}, on {series(match.words) or 'no shared word'}"
            )
            if match.name == routing.inline:
                yield from self._offer(skill.name, self._text(skill), reason)
            elif match.name not in routing.hints:
                if rank < _NEAR_MISSES:
                    self._note(skill.name, Outcome.NO_MATCH, reason)
            elif self._holds(skill.name, self._text(skill)):
                self._note(skill.name, Outcome.ALREADY_LOADED, reason)
            elif self._fits(skill.name, self._hints([*hinted, skill])):
                hinted.append(skill)
                self._note(skill.name, Outcome.HINTED, reason)
        if not routing.ranking:
            self._note(_LISTING, Outcome.NO_MATCH, "the prompt shares no word with any skill")
        if hinted:
            yield self._added("hints", Tier.ON_DEMAND, self._hints(hinted))

    def _hints(self, skills: list[Skill]) -> str:
        show = self._workspace.env.display
        return inspector.hint_text((s.name, show(s.path), s.description) for s in skills)

    def _holds(self, name: str, text: str) -> bool:
        return name in self._sent and self._sent[name].text == text

    def _fits(self, name: str, text: str) -> bool:
        """Logs it if not."""
        size, left = self._counter.count(text), max(0, self.budget - self.used)
        if size > left:
            largest = sorted(self._spent.items(), key=lambda pair: -pair[1])
            takers = series((f"{taker} ({tokens:,})" for taker, tokens in largest), most=3)
            reason = f"registered but not pulled: it needs {size:,} tokens, "
            reason += f"and {left:,} of {self.budget:,} are left"
            self._note(
                name, Outcome.NO_BUDGET, reason + (f"; the room went to {takers}" if takers else "")
            )
        return size <= left

    def _offer(self, name: str, text: str, reason: str) -> list[Addition]:
        is_due = self._holds(name, text) or self._fits(name, text)
        return self._send(name, Tier.ON_DEMAND, text, reason) if is_due else []

    def _send(self, name: str, tier: Tier, text: str, reason: str) -> list[Addition]:
        if self._holds(name, text):
            self._note(name, Outcome.ALREADY_LOADED, reason)
            return []
        self._note(
            name, Outcome.PULLED, reason + ("; it has changed" if name in self._sent else "")
        )
        self._sent[name] = self._added(name, tier, text)
        return [self._sent[name]]

    def _added(self, name: str, tier: Tier, text: str) -> Addition:
        addition = Addition(name, tier, text, self._counter.count(text))
        self._spent[name] = self._spent.get(name, 0) + addition.tokens
        return addition

    def _note(self, name: str, outcome: Outcome, reason: str) -> None:
        self.log.append(LogEntry(self._turn, name, outcome, reason))
