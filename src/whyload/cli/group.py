"""The `whyload` command itself: dispatch, help, and how errors end a run."""

import os
import sys
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from whyload import __version__
from whyload.cli import INTERRUPTED, PIPE_CLOSED
from whyload.cli.screen import printable
from whyload.errors import Refusal, WhyloadError
from whyload.wording import nearest

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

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
_OPTIONS_WITH_A_NAME = ("-C", "--harness", "--model")  # their value may be spelt as a command is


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
        arranged = _command_first(args)
        if ctx.resilient_parsing and len(arranged) > len(args) and not _awaits_value(args):
            arranged = []  # the word that is being completed may yet be a command
        return super().parse_args(ctx, arranged)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS | ALIASES and not ctx.resilient_parsing:
            raise _unknown_command(args[0])
        return super().resolve_command(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        if incomplete.startswith("-") and (default := self.get_command(ctx, DEFAULT_COMMAND)):
            return default.shell_complete(click.Context(default, ctx), incomplete)
        names = (name for name in COMMANDS if name.startswith(incomplete))
        return [CompletionItem(name, help=COMMANDS[name]) for name in names]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            _print_error(_of_usage(error.format_message(), error.ctx or ctx))
            ctx.exit(error.exit_code)
        except WhyloadError as error:
            _print_error(error)
            ctx.exit(1 if isinstance(error, Refusal) else 2)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\ninterrupted", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            # Python flushes stdout as it exits, which would fail again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(PIPE_CLOSED)


def _command_first(args: list[str]) -> list[str]:
    """Allow `whyload`, `whyload --all` and, as git does, `help why` and `-C DIR why FILE`."""
    if args[:1] == ["help"]:
        return [*args[1:2], "--help"]
    if args and (args[0] in _OWN_OPTIONS or not args[0].startswith("-")):
        return args
    for index, (before, word) in enumerate(pairwise(args), 1):
        is_command = word in COMMANDS | ALIASES and before not in _OPTIONS_WITH_A_NAME
        is_misspelt_command = not word.startswith("-") and not before.startswith("-")
        if is_command or is_misspelt_command:
            return [word, *args[:index], *args[index + 1 :]]
    return [DEFAULT_COMMAND, *args]


def _awaits_value(args: list[str]) -> bool:
    return bool(args) and args[-1] in _OPTIONS_WITH_A_NAME


def _unknown_command(word: str) -> WhyloadError:
    hint = "`whyload --help` lists the commands"
    if os.path.isfile(word):
        hint = f"for a file, run `whyload why {word}` or `whyload trace {word}`"
    elif os.path.isdir(word):
        hint = f"for a folder, run `whyload -C {word}`"
    elif guesses := nearest(word, COMMANDS | ALIASES, cutoff=0.65):
        hint = f"did you mean {guesses[0]}? {hint}"
    return WhyloadError(f"unknown command {word!r}", hint)


def _of_usage(message: str, ctx: click.Context) -> WhyloadError:
    """Click's complaint, in the form of our own errors."""
    first, *more = message.splitlines() or [""]
    usage = " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)])
    return WhyloadError(first[:1].lower() + first[1:], f"the form is `{usage}`; see --help", more)


def _print_error(error: WhyloadError) -> None:
    lines = [f"error: {error}", *(f"  {detail}" for detail in error.details)]
    lines += [f"hint: {error.hint}"] if error.hint else []
    click.echo("\n".join(map(printable, lines)), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="whyload %(version)s")
def whyload() -> None:
    """See what your coding agents load, when, at what cost, and why not."""
