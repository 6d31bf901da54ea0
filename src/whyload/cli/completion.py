"""Shell completion for the values that are not plain paths."""

from contextlib import suppress

import click

from whyload.errors import WhyloadError
from whyload.model import StepKind


def complete_step(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    forms = (kind.value if kind is StepKind.COMPACT else f"{kind}:" for kind in StepKind)
    return [form for form in forms if form.startswith(typed)]


def complete_rule(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from whyload.checks.rules import RULES

    earlier, comma, last = typed.rpartition(",")
    return [earlier + comma + name for name in RULES if name.startswith(last)]


def complete_revision(context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from whyload.tree.git import git

    names = ["HEAD"]
    with suppress(WhyloadError):
        listed = git(
            context.params.get("folder") or ".", "for-each-ref", "--format=%(refname:short)"
        )
        names += listed.decode(errors="replace").split()
    return [name for name in names if name.startswith(typed)]
