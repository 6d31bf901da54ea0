"""The options that nearly every command has, and a way to hand over several as one object."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Callback = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def folder_option(meaning: str) -> Callable[[Callback], Callback]:
    folder = click.Path(file_okay=False)
    return click.option("-C", "folder", default=".", type=folder, metavar="DIR", help=meaning)


def complete_path(
    context: click.Context, parameter: click.Parameter, typed: str
) -> "list[CompletionItem]":
    """For a `shell_complete` whose value may be a path, and need not exist."""
    return click.Path().shell_complete(context, parameter, typed)


def grouped(
    name: str, group: Any, *options: Callable[[Callback], Callback]
) -> Callable[[Callback], Callback]:
    """`group` is a named tuple whose fields are the options' names."""

    def decorate(callback: Callback) -> Callback:
        @functools.wraps(callback)
        def with_group(**values: Any) -> None:
            together = group(*(values.pop(field) for field in group._fields))
            callback(**values, **{name: together})

        decorated: Callback = with_group
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
