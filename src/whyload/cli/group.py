"""The `whyload` command itself: dispatch, help, and how errors end a run."""

from importlib import import_module
from typing import Any

import click

from whyload import __version__
from whyload.cli.screen import printable
from whyload.errors import Refusal, WhyloadError

DEFAULT_COMMAND = "show"
# The summaries stand here so that --help imports no command.
COMMANDS = {
    "show": "What each agent loads here, and at what cost (the default).",
    "trace": "What arrives, in order, step by step.",
    "why": "Why a file, skill or sentence does or does not arrive.",
    "report": "All of that as one HTML page.",
    "check": "Find context that never loads, loads twice or is cut.",
    "diff": "What a change does to each agent's context.",
    "advise": "Propose a cheaper home for always-on text.",
    "move": "Carry a proposal out, for every agent in use.",
    "install": "Install context packages, so that each rule arrives once.",
    "remove": "Remove a package and its files.",
    "update": "Move packages to newer versions.",
    "tree": "The installed packages, who needs one, or who owns a file.",
    "import": "Turn one agent's files into .apm/ sources for all.",
    "pack": "Check a package for leaks and cost, and archive it.",
    "route": "Which skill a task calls for.",
    "hook": "Add that skill to a prompt, as a harness's hook.",
    "serve": "Serve skills over MCP.",
    "init": "Tell agents how to pick skills, and wire the hook or server in.",
    "probe": "Run the real agent against a scripted model, and compare.",
    "replay": "What arrived in a real session, from its transcript.",
    "canary": "Mark context files, and find the marks in any log.",
}
ALIASES = {"uninstall": "remove", "compile": "install"}  # APM's names
_OWN_OPTIONS = ("-h", "--help", "--version")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        cmd_name = ALIASES.get(cmd_name, cmd_name)
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"whyload.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if ctx.resilient_parsing else _command_first(args))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except WhyloadError as error:
            click.echo(f"error: {printable(str(error))}", err=True)
            for detail in error.details:
                click.echo(f"  {printable(detail)}", err=True)
            if error.hint:
                click.echo(f"hint: {printable(error.hint)}", err=True)
            ctx.exit(1 if isinstance(error, Refusal) else 2)


def _command_first(args: list[str]) -> list[str]:
    """Allow `whyload`, `whyload --all` and, as git does, `whyload -C DIR why FILE`."""
    if args and (args[0] in _OWN_OPTIONS or not args[0].startswith("-")):
        return args
    for index, word in enumerate(args):
        if word in COMMANDS | ALIASES and args[index - 1] not in ("-C", "--harness", "--model"):
            return [word, *args[:index], *args[index + 1 :]]
    return [DEFAULT_COMMAND, *args]


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="whyload %(version)s")
def whyload() -> None:
    """See what your coding agents load, when, at what cost, and why not."""
