"""Options that several commands take, each group handed to the command as one object."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import click

from whyload import paths
from whyload.cli.completion import complete_step
from whyload.cli.grouping import Callback, folder_option, grouped, json_option
from whyload.cli.screen import warn
from whyload.engine.opening import open_workspace
from whyload.engine.sharing import LOCK, MANIFEST
from whyload.engine.workspace import Workspace
from whyload.explain.versions import doubt_about_version
from whyload.harnesses import built_in_ids, outlines
from whyload.model import STEP_FORMS, THIS_PLATFORM, Notice, Platform, Scenario, Step, StepKind
from whyload.runs.shell import DEFAULT_TIME_LIMIT
from whyload.tree import Tree

_LIMITS_SHOWN = 5


class Common(NamedTuple):
    folder: str
    harnesses: tuple[str, ...]
    as_json: bool
    personal: bool
    model: str | None
    platform: Platform = THIS_PLATFORM

    def open(self, hook_time_limit: float | None = None, tree: Tree | None = None) -> Workspace:
        """Open the project with the versions that a whole team agrees on."""
        workspace = open_workspace(
            paths.from_native(self.folder),
            variables=dict(os.environ),
            tree=tree,
            personal=self.personal,
            hook_time_limit=hook_time_limit,
            platform=self.platform,
        )
        return workspace.choosing(self.harnesses)

    def open_as_installed(self, hook_time_limit: float | None = None) -> Workspace:
        """Open the project with this machine's versions, unless personal files are left out."""
        return self.open(hook_time_limit).choosing(self.harnesses, installed=self.personal)

    def open_to_write(self) -> Workspace:
        """Open the checkout with its ignored files, which a change must not overwrite or hide."""
        folder, variables = paths.from_native(self.folder), dict(os.environ)
        return open_workspace(
            folder,
            variables=variables,
            personal=self.personal,
            with_ignored=True,
            platform=self.platform,
        ).choosing(self.harnesses)


class Story(NamedTuple):
    prompt: str
    steps: tuple[Step, ...]
    run_hooks: bool
    hook_timeout: float

    @property
    def hook_time_limit(self) -> float | None:
        return self.hook_timeout if self.run_hooks else None

    def scenario(self, files: tuple[str, ...], model: str | None) -> Scenario:
        """Each of `files` is read and then edited, before the other steps."""
        work = [
            Step(kind, native(file)) for file in files for kind in (StepKind.READ, StepKind.EDIT)
        ]
        return Scenario(prompt=self.prompt, steps=(*work, *self.steps), model=model)


def native(path: str) -> str:
    """Give a path that was typed on this platform its forward slashes."""
    return path.replace(os.sep, "/")


def common_options(*, personal: bool = True) -> Callable[[Callback], Callback]:
    return grouped(
        "common",
        Common,
        folder_option("The folder that the agent is launched in."),
        click.option(
            "--harness",
            "harnesses",
            multiple=True,
            metavar="ID",
            callback=lambda _context, _option, values: _harness_ids(values),
            shell_complete=complete_harness,
            help=f"{', '.join(built_in_ids())} or all. ID@VERSION chooses a version. "
            "Repeatable, or with commas.",
        ),
        json_option,
        click.option(
            "--personal/--no-personal",
            default=personal,
            show_default=True,
            help="Count your home folder, and the files that git ignores.",
        ),
        click.option("--model", metavar="ID", help="Use this model's limits and fixed cost."),
        click.option(
            "--platform",
            type=click.Choice(Platform, case_sensitive=False),
            default=THIS_PLATFORM,
            help="Use this system's paths and letter case. The default is this machine's.",
        ),
    )


def _harness_ids(values: Iterable[str]) -> tuple[str, ...]:
    ids: list[str] = []
    for name in (word.strip() for value in values for word in value.split(",")):
        ids += [harness.id for harness in outlines()] if name == "all" else [name]
    return tuple(dict.fromkeys(ids))


def complete_harness(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    earlier, comma, last = typed.rpartition(",")
    return [earlier + comma + name for name in built_in_ids() if name.startswith(last)]


def story_options() -> Callable[[Callback], Callback]:
    return grouped(
        "story",
        Story,
        click.option("--prompt", default="", metavar="TEXT", help="The user's message."),
        click.option(
            "--step",
            "steps",
            multiple=True,
            metavar="KIND:ARG",
            shell_complete=complete_step,
            callback=lambda _context, _option, values: tuple(map(_step, values)),
            help=f"{STEP_FORMS}. Repeatable, in order.",
        ),
        click.option(
            "--run-hooks", is_flag=True, help="Run hook commands and the shell lines of skills."
        ),
        click.option(
            "--hook-timeout",
            type=click.FloatRange(0, min_open=True),
            default=DEFAULT_TIME_LIMIT,
            show_default=True,
            metavar="SECONDS",
            help="Stop each such command after this long.",
        ),
    )


def _step(written: str) -> Step:
    try:
        step = Step.parse(written)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
    return Step(step.kind, native(step.target)) if step.touches_file else step


def warn_of_missing_files(workspace: Workspace, scenario: Scenario) -> None:
    """A mistyped path would otherwise pass for a file that no rule covers."""
    existing = (StepKind.READ, StepKind.EDIT)
    for target in dict.fromkeys(step.target for step in scenario.steps if step.kind in existing):
        path = workspace.locate(target)
        if workspace.tree.is_folder(path):
            warn(f"{target} is a folder, and is traced as if it were a file; name a file in it")
        elif not workspace.tree.is_file(path):
            warn(f"{target} is not a file here; it is traced as if it were")


def warn_of_limits(workspace: Workspace, limits: Sequence[Notice]) -> None:
    """An answer that one of whyload's limits cut short must not pass for a whole one."""
    for limit in limits[:_LIMITS_SHOWN]:
        warn(f"{workspace.env.display(limit.path)}: {limit.problem.reason}")
    if len(limits) > _LIMITS_SHOWN:
        warn(f"{len(limits) - _LIMITS_SHOWN:,} more are past a limit; `whyload check` lists them")
    for message in _record_past_limits(workspace):
        warn(message)


def _record_past_limits(workspace: Workspace) -> Iterable[str]:
    """A project without packages is spared the import of their code."""
    folders = paths.upward(workspace.env.cwd, workspace.env.root)
    if not any(workspace.tree.entry(paths.child(f, n)) for f in folders for n in (MANIFEST, LOCK)):
        return ()
    from whyload.packages.status import record_of

    return record_of(workspace).past_limits()


def warn_of_unmodelled_agents(workspace: Workspace) -> None:
    """An agent that whyload cannot trace would otherwise seem to load nothing."""
    from whyload.cli.labels import unmodelled_line
    from whyload.engine.unmodelled import unmodelled_in

    if line := unmodelled_line(workspace.env, unmodelled_in(workspace.tree, workspace.env)):
        warn(line)


def warn_of_unrecorded_versions(workspace: Workspace, harness_ids: Iterable[str]) -> None:
    """A prediction is only as good as the versions that were recorded."""
    if not (workspace.env.follows_installed or workspace.names_versions):
        return  # which spares a remembered check the import of the harnesses
    for harness in map(workspace.harness, harness_ids):
        if doubt := doubt_about_version(harness):
            warn(doubt)
