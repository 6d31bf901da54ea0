"""Every skill and agent in reach, from all harnesses' folders, and which of them are shadowed."""

from enum import StrEnum
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.formats import frontmatter
from whyload.formats.outline import prose_lines
from whyload.formats.settings import strings
from whyload.mechanisms.callables import Agents, Skills
from whyload.mechanisms.collection import Definition
from whyload.mechanisms.locations import HOME
from whyload.model import Scenario
from whyload.privacy.credentials import redacted
from whyload.privacy.files import OUTSIDE, Boundary, credential_line
from whyload.runs.naming import is_skill_file
from whyload.runs.run import Run
from whyload.runtime.declaration import built_in_reader, reaching
from whyload.spec.harness import Harness
from whyload.tree import READ_LIMIT, DiskTree, Tree
from whyload.wording import clip, nearest, series


class Origin(StrEnum):
    """Each shadows the next."""

    PROJECT = "project"
    GLOBAL = "global"
    BUILT_IN = "built-in"


class Skill(Struct, frozen=True, kw_only=True):
    name: str
    path: str
    origin: Origin
    description: str
    body: str
    is_hidden: bool  # from the model: only `/name` loads it
    shadowed_by: str | None = None

    @property
    def sent_body(self) -> str:
        """The body as a model may get it. Most bodies are never sent, so this is done late."""
        return redacted(self.body, is_settings=False)


class Agent(Struct, frozen=True, kw_only=True):
    name: str
    path: str
    body: str
    skills: tuple[str, ...]


class Catalog:
    def __init__(self, workspace: Workspace) -> None:
        self._tree, self._env = workspace.tree, workspace.env
        harnesses = sorted(workspace.harnesses, key=lambda harness: not harness.leads_catalog)
        self._run = Run(reaching(harnesses), self._tree, self._env, Scenario())
        self.skills: dict[str, Skill] = {}  # the winners, by name
        self.shadowed: list[Skill] = []
        seen: set[str | None] = set()
        for run in (self._run, Run(built_in_reader(), DiskTree(), self._env, Scenario())):
            for found in run.use(Skills).active:
                if (real := run.tree.resolve(found.path)) not in seen:
                    seen.add(real)
                    self._add(_skill(run.tree, found, harnesses))

    def _add(self, skill: Skill) -> None:
        winner = self.skills.setdefault(skill.name, skill)
        if winner is not skill:
            self.shadowed.append(replace(skill, shadowed_by=winner.path))

    def skill(self, name: str) -> Skill:
        if name not in self.skills:
            guesses = nearest(name, [s.name for s in self.skills.values() if not s.is_hidden], 3)
            hint = f"did you mean {series(guesses, 'or')}?" if guesses else "list the skills first"
            raise WhyloadError(f"there is no skill {clip(name, 80)!r}", hint)
        return self.skills[name]

    def offered_skill(self, name: str) -> Skill:
        """Return a skill that the model may ask for."""
        skill = self.skill(name)
        if skill.is_hidden:
            raise WhyloadError(f"{name} is hidden from the model", f"the user can type /{name}")
        return skill

    def bundled_file(self, skill: Skill, written: str) -> tuple[str, str]:
        """Return the path and text of a file in the skill's own folder, if it may be passed on."""
        if not is_skill_file(skill.path):
            raise WhyloadError(f"{skill.name} is a single file, with nothing bundled")
        tree = DiskTree() if skill.origin is Origin.BUILT_IN else self._tree
        folder = tree.resolve(paths.parent(skill.path)) or ""
        boundary = Boundary(tree, folder, self._env.home)
        asked = paths.join(folder, written.replace("\\", "/"))
        if not tree.is_file(asked) or (why := boundary.objection(asked)) == OUTSIDE:
            files = sorted(tree.walk(folder, hidden=False, links=False))
            names = [paths.relative(file, folder) for file in files if not boundary.objection(file)]
            message = f"{skill.name} has no file {clip(written, 80)!r} in its folder"
            raise WhyloadError(message, f"it has {series(names, most=30)}")
        if why:
            raise WhyloadError(f"{written} is withheld ({why})")
        text = tree.text(asked)
        if text is None or "\0" in text or tree.size(asked) >= READ_LIMIT:
            raise WhyloadError(f"{written} is unreadable, binary or over {READ_LIMIT:,} bytes")
        if line := credential_line(paths.name(asked), tree.read(asked)):
            raise WhyloadError(f"{written} is withheld, as line {line} holds a credential")
        return tree.resolve(asked) or asked, text.removeprefix(frontmatter.BOM)

    @cached_property
    def agents(self) -> dict[str, Agent]:
        found: dict[str, Agent] = {}
        for one in self._run.use(Agents).active:
            listed = strings({k.lower(): v for k, v in one.page.fields.items()}.get("skills"))
            names = tuple(n.strip() for entry in listed for n in entry.split(",") if n.strip())
            agent = Agent(name=one.name, path=one.path, body=one.body, skills=names)
            for name in filter(None, (one.name, one.page.text("name"))):
                found.setdefault(name, agent)
        return found

    def unknown_skills(self) -> list[tuple[Agent, str]]:
        agents = dict.fromkeys(self.agents.values())  # one may go by two names
        return [(a, name) for a in agents for name in a.skills if name not in self.skills]


def _skill(tree: Tree, found: Definition, harnesses: list[Harness]) -> Skill:
    fields, folder, anchor = found.page.fields, paths.parent(found.path), found.root.location.anchor
    written = f"{fields.get('description') or ''} {fields.get('when_to_use') or ''}"
    is_hidden = str(fields.get("disable-model-invocation")).lower() in ("true", "yes")
    outside = Origin.GLOBAL if anchor == HOME else Origin.BUILT_IN
    return Skill(
        name=found.name,
        path=found.path,
        origin=Origin.PROJECT if anchor.in_project else outside,
        description=redacted(" ".join(written.split()) or _opening(found.body), is_settings=False),
        body=found.body,
        is_hidden=is_hidden or any(h.hides_skill(tree, folder) for h in harnesses if h.hides_skill),
    )


def _opening(body: str) -> str:
    """The heading and first sentence stand in for a description."""
    lines = [line.strip("# \t") for _, line in prose_lines(body[:2000]) if line.strip("# \t")]
    return clip(": ".join(lines[:2]), 240)
