"""A harness as it is installed on this machine, and one run of it against the scripted model."""

import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from importlib.util import find_spec

from msgspec import Struct
from msgspec.structs import replace

from whyload.errors import WhyloadError
from whyload.harnesses import built_in, built_in_ids, module_of
from whyload.model import Code, Environment, Step, StepKind, Trace
from whyload.probe import process
from whyload.probe.box import base_variables, proxy_variables, scratch_folder
from whyload.probe.server import Script, serving
from whyload.spec.driving import Driver, Launch, Request
from whyload.spec.harness import Harness
from whyload.spec.program import Program
from whyload.spec.versions import VERSION, bare_id
from whyload.wording import clip, plural, series

DEFAULT_PROMPT = "hello"
DEFAULT_TIME_LIMIT = 120.0

_LINES_QUOTED = 8
_PARTING_TIME = 0.3  # for a late subagent; after that, nothing that it does matters


class Recording(Struct, frozen=True):
    main: list[Request]  # the first request, then the one after each step
    children: dict[int, Request]  # each subagent's first request, by step
    model: str | None  # the one that the first request asked for


def drivable_ids() -> list[str]:
    return [name for name in built_in_ids() if find_spec(f"{module_of(name)}.driving")]


def driver_of(harness_id: str) -> Driver:
    if (harness_id := bare_id(harness_id)) not in drivable_ids():
        hint = f"it drives {series(drivable_ids())}; for the others, see `whyload canary`"
        raise WhyloadError(f"probe cannot drive {harness_id}", hint)
    driver: Driver = import_module(f"{module_of(harness_id)}.driving").DRIVER
    return driver


def program_of(harness_id: str) -> Program:
    driver_of(harness_id)  # refuses one that has no driver
    program = built_in(bare_id(harness_id)).program
    assert program, "an agent with a driver declares its program"
    return program


def find_program(harness_id: str, variables: Mapping[str, str]) -> str | None:
    found = shutil.which(program_of(harness_id).command, path=variables.get("PATH"))
    return found and os.path.abspath(found)


class Installed:
    """`variables` are the user's own, and `cache` is a scratch folder that its runs share."""

    def __init__(
        self,
        harness: Harness,
        variables: Mapping[str, str],
        cache: str,
        time_limit: float = DEFAULT_TIME_LIMIT,
    ) -> None:
        self.harness, self.driver = harness, driver_of(harness.id)
        self.variables, self.cache, self.time_limit = variables, cache, time_limit
        if not (program := find_program(harness.id, variables)):
            wanted = program_of(harness.id)
            message = f"{harness.name} is not installed: there is no `{wanted.command}` on PATH"
            raise WhyloadError(message, wanted.how_to_install)
        self._program = program
        self._version: str | None = None

    @property
    def passed_variables(self) -> tuple[str, ...]:
        """Patterns for the variables that change what it loads."""
        return (*self.driver.variables, *self.harness.home_variables)

    def version(self) -> str:
        if self._version is None:
            found = VERSION.search(self._ask_version())
            self._version = found[0] if found else "unknown"
        return self._version

    @property
    def known_version(self) -> str | None:
        return self.version() if VERSION.fullmatch(self.version()) else None

    def as_it_runs(self) -> "Installed":
        """Predict for the version that the program says it is, whichever was asked for."""
        found = built_in(bare_id(self.harness.id), self.known_version or self.harness.version)
        self.harness = replace(found, id=self.harness.id)
        return self

    def record(
        self, box: str, prediction: Trace, *, run_hooks: bool, is_interactive: bool = False
    ) -> Recording:
        """Take it through the prediction's scenario, in the prediction's environment."""
        env, steps = prediction.environment, prediction.scenario.steps
        if not run_hooks and (commands := [s.target for s in steps if s.kind is StepKind.SHELL]):
            message = f"a probe really runs a shell step: {clip(commands[0], 80)}"
            raise WhyloadError(message, "add --run-hooks to allow that, or use `whyload trace`")
        self._refuse_undrivable(steps, is_interactive)
        script = Script(self.driver, steps)
        with serving(script) as url:
            launch = self._launch(prediction, url, run_hooks)
            invocation = self.driver.start(replace(launch, is_interactive=is_interactive))
            job = process.Job(
                command=[self._program, *invocation.arguments],
                cwd=env.cwd,
                variables={
                    **env.variables,
                    **proxy_variables(url),
                    **invocation.variables,
                    "PWD": os.path.normpath(env.cwd),
                },
                box=box,
                time_limit=self.time_limit,
                needs_terminal=invocation.needs_terminal or is_interactive,
            )
            ending = self._run(job, _a_while_after(script.finished.is_set))
        if not script.finished.is_set():
            raise self._failure(ending, script, prediction)
        return Recording(script.main, script.children, script.model)

    def _refuse_undrivable(self, steps: Sequence[Step], is_interactive: bool) -> None:
        name = self.harness.name
        for step in steps:
            if why := self.driver.refused_steps.get(step.kind):
                message = f"probe cannot take {name} through `{step.kind}` steps: {why}"
                raise WhyloadError(message, "leave the step out, or use `whyload trace`")
        if is_interactive and not self.driver.takes_terminal_prompt:
            message = f"probe cannot drive {name} in a terminal"
            raise WhyloadError(message, 'take "interactive" out of the case')

    def _launch(self, prediction: Trace, url: str, run_hooks: bool) -> Launch:
        return Launch(
            env=prediction.environment,
            url=url,
            prompt=prediction.scenario.prompt or DEFAULT_PROMPT,
            chosen_model=prediction.scenario.model,
            expected_model=prediction.fixed_cost.model if prediction.fixed_cost else None,
            run_hooks=run_hooks,
            compacts=Step(StepKind.COMPACT) in prediction.scenario.steps,
            cache=self.cache,
            version=self.known_version,
        )

    def _ask_version(self) -> str:
        with scratch_folder() as box, serving(Script(self.driver, ())) as url:
            variables = base_variables(self.variables, box, home=box)
            env = Environment(root=box, cwd=box, home=box, variables=variables)
            launch = Launch(env=env, url=url, prompt=DEFAULT_PROMPT, cache=self.cache)
            job = process.Job(
                command=[self._program, "--version"],
                cwd=box,
                variables={
                    **variables,
                    **proxy_variables(url),
                    **self.driver.start(launch).variables,
                },
                box=box,
                time_limit=self.time_limit,
            )
            ending = self._run(job)
        return ending.output.replace(box, "") if ending.status == 0 else ""

    def _run(self, job: process.Job, is_done: Callable[[], bool] = lambda: False) -> process.Ending:
        try:
            return process.run(job, is_done)
        except (OSError, ValueError) as error:  # ValueError: a NUL in a case's prompt
            message = f"{self.harness.name} cannot be started: {error}"
            raise WhyloadError(message, f"check that {self._program} runs") from error

    def _failure(self, ending: process.Ending, script: Script, prediction: Trace) -> WhyloadError:
        when = (
            f"after {plural(len(script.main), 'request')}"
            if script.main
            else "before its first request"
        )
        if ending.status is None:
            what, hint = f"was stopped at the limit of {self.time_limit:g} s", "raise --timeout"
        else:
            what, hint = f"exited with status {ending.status}", f"check that {self._program} runs"
        for notice in prediction.notices:
            if notice.problem.code is Code.FATAL_CONFIG:
                hint = f"as predicted, {notice.problem.reason}; {notice.problem.fix}"
        lines = [clip(line, 300) for line in ending.output.splitlines() if line.strip()]
        details = [*lines[-_LINES_QUOTED:], *filter(None, [script.fault])]
        return WhyloadError(f"{self.harness.name} {what}, {when}", hint, details)


def _a_while_after(condition: Callable[[], bool]) -> Callable[[], bool]:
    since: list[float] = []

    def has_passed() -> bool:
        if not since and condition():
            since.append(time.monotonic())
        return bool(since) and time.monotonic() - since[0] > _PARTING_TIME

    return has_passed
