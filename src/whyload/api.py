"""The public face of the library."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from whyload.engine.opening import absolute, open_workspace
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.model import THIS_PLATFORM, Platform, Scenario, Trace
from whyload.runs.shell import DEFAULT_TIME_LIMIT
from whyload.tree import GitTree, Tree

if TYPE_CHECKING:
    from whyload.advice.advise import Advice
    from whyload.checks.findings import CheckResult
    from whyload.explain.changes import HarnessDiff
    from whyload.explain.overview import Overview
    from whyload.explain.why import Explanation


class Project:
    """A project as an agent launched in `folder` finds it.

    Files are read once, so make a new Project after they change. `variables` replaces the
    process's environment, `HOME` included. `tree` replaces the disk, and `revision` reads the
    project's own files from git. `platform` is linux, macos or windows, and by default this
    machine's.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] = ".",
        *,
        personal: bool = True,
        revision: str | None = None,
        tree: Tree | None = None,
        variables: Mapping[str, str] | None = None,
        run_hooks: bool = False,
        hook_timeout: float = DEFAULT_TIME_LIMIT,
        platform: str | None = None,
    ) -> None:
        if platform is not None and platform not in tuple(Platform):
            raise WhyloadError(f"unknown platform {platform!r}", "name linux, macos or windows")
        self._is_personal = personal
        self._workspace = open_workspace(
            absolute(tree, os.fspath(folder)),
            variables=dict(os.environ) if variables is None else variables,
            tree=tree,
            revision=revision,
            personal=personal,
            hook_time_limit=hook_timeout if run_hooks else None,
            platform=Platform(platform or THIS_PLATFORM),
        )

    @property
    def root(self) -> str:
        """The git root, or the launch folder where there is none."""
        return self._workspace.env.root

    def display(self, path: str) -> str:
        """Show an absolute path from a result as the commands print it."""
        return self._workspace.env.display(path)

    def harnesses(self, *, in_use: bool = False) -> list[str]:
        """List the ids of every harness, or of those that are configured or detected here."""
        workspace = self._workspace
        return [harness.id for harness in (workspace.in_use() if in_use else workspace.harnesses)]

    def trace(
        self, harness: str, scenario: Scenario | None = None, *, survey: bool = False
    ) -> Trace:
        """Trace what `harness` loads.

        With `survey`, files that it never looks at get a decision too.
        """
        workspace = self._as_installed([harness])
        candidates = workspace.survey.candidates if survey else ()
        return workspace.trace(workspace.harness(harness), scenario or Scenario(), candidates)

    def why(
        self,
        target: str | os.PathLike[str],
        scenario: Scenario | None = None,
        *,
        harnesses: Iterable[str] = (),
    ) -> "Explanation":
        """Say whether a path, a skill, a subagent or a quoted sentence reaches each harness."""
        from whyload.explain.why import why

        workspace = self._as_installed(named := _ids(harnesses))
        return why(
            workspace,
            os.fspath(target),
            workspace.named_or_likely(named),
            scenario or Scenario(),
        )

    def show(self, *, harnesses: Iterable[str] = (), model: str | None = None) -> "Overview":
        """Return each harness's costs, and each file's fate under each."""
        from whyload.explain.overview import overview

        named = _ids(harnesses)
        return overview(self._as_installed(named), named, model)

    def check(
        self,
        *paths: str | os.PathLike[str],
        harnesses: Iterable[str] = (),
        base: str | None = None,
        model: str | None = None,
        select: Iterable[str] = (),
        ignore: Iterable[str] = (),
    ) -> "CheckResult":
        """Return the findings that hit or stem from `paths`; with `base`, only the new ones."""
        from whyload.checks.check import audit_of, check
        from whyload.checks.policy import focus_on

        workspace = self._workspace.choosing(named := _ids(harnesses))
        written = (os.fspath(path).replace(os.sep, "/") for path in paths)
        focus = focus_on(workspace, written, _ids(select), _ids(ignore))
        return check(audit_of(workspace, named, model), base, focus)

    def diff(
        self, revision: str, *, harnesses: Iterable[str] = (), model: str | None = None
    ) -> "list[HarnessDiff]":
        """Say what the changes since a git revision do to each harness's context."""
        from whyload.explain.changes import compare, in_use_in_either

        new = self._workspace.choosing(named := _ids(harnesses))
        old = new.over(GitTree(self.root, revision, new.tree))
        return compare(old, new, in_use_in_either(old, new, named), model)

    def advise(self, *, harnesses: Iterable[str] = (), model: str | None = None) -> "Advice":
        """Propose the cheapest safe home for each section of the always-on files."""
        from whyload.advice.advise import advise

        workspace = self._workspace.choosing(named := _ids(harnesses))
        return advise(workspace, workspace.in_use(named) or workspace.assumed, model)

    def _as_installed(self, named: list[str]) -> Workspace:
        return self._workspace.choosing(named, installed=self._is_personal)


def _ids(harnesses: Iterable[str]) -> list[str]:
    """One id may stand alone, which would otherwise be taken letter by letter."""
    return [harnesses] if isinstance(harnesses, str) else list(harnesses)
