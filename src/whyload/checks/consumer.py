"""Audit what a repository publishes, in the empty project of someone who installs it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.config import Config
from whyload.engine.spelling import with_paths
from whyload.engine.workspace import Workspace
from whyload.formats.frontmatter import BOM
from whyload.mechanisms.plugins import Plugins
from whyload.mechanisms.plugins.tryout import Offered, trying
from whyload.model import Candidate, Kind, Trace
from whyload.runs.naming import SKILL_FILE, name_in
from whyload.spec.harness import Harness
from whyload.tree import Link, OverlayTree

# Skills of a collection share a launch, which is quicker, but are too few to fill a listing.
_SKILLS_IN_A_LAUNCH = 8


class Consumer(Audit):
    """This audit has a trace for each plugin, since nobody installs a whole marketplace.

    The launches are outside the repository, so none gets the publisher's own context. The root
    stays, and every path in a trace is that of the repository's file.
    """

    is_published = True

    def __init__(
        self,
        audit: Audit,
        plugins: Mapping[str, Sequence[Offered]],
        skills: Sequence[str],
        collected: Sequence[str],
        harnesses: Sequence[Harness],
    ) -> None:
        """`skills` are all the loose ones, and `collected` those to install unless in a plugin."""
        self._plugins, self._skills = plugins, skills
        self.outside = paths.child(paths.upward(audit.env.root)[-1], ".whyload-user")
        self._projects = {
            f"{self.outside}/{start}": collected[start : start + _SKILLS_IN_A_LAUNCH]
            for start in range(0, len(collected), _SKILLS_IN_A_LAUNCH)
        }
        self._links = {
            f"{project}/{_skills_folder(harness)}/{name_in(path)}": paths.parent(path)
            for project, some in self._projects.items()
            for harness in harnesses
            for path in some
        }
        super().__init__(self._open(audit), harnesses, audit.scenario.model)
        self.base = audit.base
        self.candidates = {path: Candidate(path, Kind.SKILL) for path in collected}

    def _open(self, audit: Audit) -> Workspace:
        cwd, home = f"{self.outside}/project", f"{self.outside}/home"
        marks = {f"{folder}/.git/HEAD": "" for folder in (cwd, home, *self._projects)}
        links = {path: Link(target) for path, target in self._links.items()}
        env = replace(audit.env, cwd=cwd, home=home, system=f"{self.outside}/system", variables={})
        tree = OverlayTree(audit.tree, marks | links)
        workspace = Workspace(tree, env, audit.workspace.counter, settings=Config())
        workspace.survey = replace(audit.workspace.survey, candidates=[], limits=())
        return workspace

    @cached_property
    def traces(self) -> list[Trace]:
        return [*self._of_plugins, *self._with_skills()]

    @cached_property
    def loose(self) -> set[str]:
        """List the skills of the collection that no plugin brings."""
        met = {self.real(d.path) for trace in self._of_plugins for d in trace.decisions if d.tier}
        return {path for path in self.candidates if self.real(path) not in met}

    @cached_property
    def _of_plugins(self) -> list[Trace]:
        return [
            self._with_plugin(self.harnesses[name], offered)
            for name, some in self._plugins.items()
            for offered in some
        ]

    def _with_plugin(self, harness: Harness, offered: Offered) -> Trace:
        quirk = trying(harness.replacements.get(Plugins, Plugins), offered)
        installed = replace(harness, quirks=(*harness.quirks, quirk))
        meant = [Candidate(path, Kind.SKILL) for path in self._meant_as_skills(offered.folder)]
        return self.workspace.trace(installed, self.scenario, meant, counted=False)

    def _meant_as_skills(self, folder: str) -> Iterator[str]:
        """List what looks like a skill in the plugin, so that a misplaced one gets a decision."""
        skills = paths.child(folder, "skills")
        yield from (path for path in self._skills if folder and path.startswith(f"{skills}/"))
        for name in sorted(self.tree.listing(skills)) if folder else ():
            path = paths.child(skills, name)
            is_page = name.endswith(".md") and name.upper() not in ("README.MD", SKILL_FILE.upper())
            if is_page and self.text(path).removeprefix(BOM).startswith("---"):
                yield path

    def _with_skills(self) -> Iterator[Trace]:
        for project, some in self._projects.items():
            for harness in self.harnesses.values() if self.loose.intersection(some) else ():
                folder = f"{project}/{_skills_folder(harness)}"
                misnamed = [
                    Candidate(f"{folder}/{name_in(path)}/{paths.name(path)}", Kind.SKILL, project)
                    for path in some
                    if paths.name(path) != SKILL_FILE
                ]
                trace = self.workspace.trace(
                    harness, self.scenario, misnamed, cwd=project, counted=False
                )
                trace = with_paths(trace, self._in_repository)
                yield replace(
                    trace,
                    environment=self.env,
                    loads=tuple(one for one in trace.loads if one.path in self.loose),
                    decisions=tuple(one for one in trace.decisions if one.path in self.loose),
                    notices=tuple(one for one in trace.notices if one.path in self.loose),
                )

    def _in_repository(self, path: str) -> str:
        links = paths.upward(path) if path.startswith(self.outside) else ()
        link = next(filter(self._links.__contains__, links), None)
        return self._links[link] + path.removeprefix(link) if link else path

    def in_repository_terms(self, text: str) -> str:
        """Reword a harness's account, which has the paths of the user's project."""
        if self.outside not in text:
            return text
        for link in sorted(self._links, key=len, reverse=True):
            text = text.replace(link, self.show(self._links[link]))
        project = rf"{re.escape(self.outside)}/\w+"
        return re.sub(
            f"{project}/?", "the user's project", re.sub(rf"{project}/(?=\.?\w)", "", text)
        )


def _skills_folder(harness: Harness) -> str:
    return harness.folders_for(Kind.SKILL, personal=False)[0]
