"""What comes before every run of a harness: make the copy safe, and predict what it will load."""

from collections.abc import Iterator
from contextlib import contextmanager

from whyload import paths
from whyload.engine import tracing
from whyload.errors import WhyloadError
from whyload.formats.tokens import TokenCounter
from whyload.model import Environment, Scenario, Trace
from whyload.probe.disarming import Tripwire, disarm
from whyload.probe.installed import Installed
from whyload.runs.shell import Shell
from whyload.tree import DiskTree


@contextmanager
def copying_errors() -> Iterator[None]:
    try:
        yield
    except (FileExistsError, NotADirectoryError) as error:
        message = f"the scratch copy cannot be made: a path leads through a file ({error.filename})"
        raise WhyloadError(message, "check the paths of the steps") from error
    except OSError as error:
        hint = "check the room in the temporary folder; on Windows, links need Developer Mode"
        raise WhyloadError(f"the scratch copy cannot be made: {error}", hint) from error


def disarm_for(installed: Installed, box: str, env: Environment, *, run_hooks: bool) -> None:
    values = (env.variables.get(name) for name in installed.harness.home_variables)
    named = [paths.join(env.cwd, value) for value in values if value]
    driver = installed.driver
    disarm(box, driver.hazards, run_hooks=run_hooks, variables=driver.variables, named=named)


def predict(
    installed: Installed,
    env: Environment,
    scenario: Scenario,
    hook_time_limit: float | None,
    counter: TokenCounter | None = None,
) -> Trace:
    """Trace a scratch copy, which must be disarmed unless hooks have a time limit."""
    shell = Tripwire() if hook_time_limit is None else Shell(env.variables, hook_time_limit)
    trace = tracing.trace(
        DiskTree(), installed.harness, scenario, env, counter=counter, shell=shell
    )
    if isinstance(shell, Tripwire):
        shell.check(trace)
    return trace
