"""The `whyload` command itself: dispatch, help, and how errors end a run."""

import errno
import os
from copy import copy
from importlib import import_module
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import click

from whyload.cli import INTERRUPTED, abandon_stdout
from whyload.cli.commands import ALIASES, COMMANDS, DEFAULT_COMMAND, HELP_OPTIONS, VERSION, overview
from whyload.cli.examples import examples_of
from whyload.cli.screen import printable
from whyload.errors import Refusal, WhyloadError
from whyload.wording import nearest, series

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_OWN_OPTIONS = (*HELP_OPTIONS, "--version")
_OPTIONS_WITH_A_NAME = ("-C", "--harness", "--model")  # their value may be spelt as a command is


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        cmd_name = ALIASES.get(cmd_name, cmd_name)
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"whyload.cli.{cmd_name}").command
        command.epilog = examples_of(cmd_name)
        return command

    def get_help(self, ctx: click.Context) -> str:
        return overview()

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
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_dropped_options(command, rest)
        return name, command, rest

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        if incomplete.startswith("-") and (default := self.get_command(ctx, DEFAULT_COMMAND)):
            found = default.shell_complete(click.Context(default, ctx), incomplete)
            if "--version".startswith(incomplete):
                found.append(CompletionItem("--version"))
            return found
        names = (name for name in COMMANDS if name.startswith(incomplete))
        return [CompletionItem(name, help=COMMANDS[name]) for name in names]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            print_error(_of_usage(_complaint(error), error.ctx or ctx))
            ctx.exit(error.exit_code)
        except WhyloadError as error:
            print_error(error)
            ctx.exit(1 if isinstance(error, Refusal) else 2)
        except (KeyboardInterrupt, click.Abort):
            click.echo("\ninterrupted", err=True)
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(abandon_stdout())
        except OSError as error:
            print_error(_of_system(error))
            if error.errno == errno.ENOSPC:
                abandon_stdout()
            ctx.exit(2)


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


def _refuse_dropped_options(command: click.Command, args: list[str]) -> None:
    """Click would keep the last value of an option, and drop the others in silence."""
    options = (one for one in command.params if isinstance(one, click.Option))
    single = {
        o.name: copy(o) for o in options if not o.multiple and (o.secondary_opts or not o.is_flag)
    }
    for option in single.values():
        option.multiple = True
    lenient = click.Command(None, params=[single.get(one.name, one) for one in command.params])
    parser = lenient.make_parser(click.Context(lenient, resilient_parsing=True))
    given = parser.parse_args([*args])[0]
    for name, option in single.items():
        values, flag = given.get(name, ()), option.opts[-1]
        is_repeated = len(distinct := dict.fromkeys(map(repr, values))) > 1
        if is_repeated and option.secondary_opts:
            message = f"{flag} and {option.secondary_opts[-1]} contradict each other"
            raise WhyloadError(message, "give one of them")
        if is_repeated:
            raise WhyloadError(
                f"{flag} takes one value, and got {series(distinct)}", "give it once"
            )
        if flag == "--format" and values and values[0] != "json" and given.get("as_json"):
            message = f"--json and --format {values[0]} contradict each other"
            raise WhyloadError(message, "give one of them")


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


def _complaint(error: click.UsageError) -> str:
    """Click's own guess at a misspelt flag may be its opposite, such as --fix for --no-fix."""
    if isinstance(error, click.NoSuchOption):
        is_negated = error.option_name.startswith("--no-")
        flags = (f for f in error.possibilities or () if f.startswith("--no-") or not is_negated)
        guesses = _as_a_value(error) or nearest(error.option_name, flags, cutoff=0)
        return error.message + "".join(f" Did you mean {guess!r}?" for guess in guesses)
    return error.format_message()


def _as_a_value(error: click.NoSuchOption) -> list[str]:
    """A user may type --csv for --format csv."""
    word = error.option_name.removeprefix("--")
    params = error.ctx.command.params if error.ctx else []
    takers = (p for p in params if isinstance(p.type, click.Choice) and word in p.type.choices)
    return [f"{one.opts[-1]} {word}" for one in takers if isinstance(one, click.Option)]


def _of_usage(message: str, ctx: click.Context) -> WhyloadError:
    """Click's complaint, in the form of our own errors."""
    first, *more = message.splitlines() or [""]
    usage = " ".join([ctx.command_path, *ctx.command.collect_usage_pieces(ctx)])
    return WhyloadError(first[:1].lower() + first[1:], f"the form is `{usage}`; see --help", more)


def _of_system(error: OSError) -> WhyloadError:
    """Status 1 and a traceback would pass for findings."""
    if error.filename:
        return WhyloadError(f"{error.filename}: {error.strerror}", "check it, then run again")
    if isinstance(error, FileNotFoundError):
        return WhyloadError("the current folder no longer exists", "change to one that does")
    return WhyloadError(f"cannot go on: {error.strerror or error}", "mend that, then run again")


def print_error(error: WhyloadError) -> None:
    lines = [f"error: {error}", *(f"  {detail}" for detail in error.details)]
    lines += [f"hint: {error.hint}"] if error.hint else []
    click.echo("\n".join(map(printable, lines)), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": HELP_OPTIONS})
@click.version_option(VERSION, message="%(version)s")
def whyload() -> None:
    """`overview` is its help."""
