"""whyload diff"""

import re

import click

from whyload.cli.changes import as_markdown, draw_changes
from whyload.cli.completion import complete_revision
from whyload.cli.labels import draw_documented_note
from whyload.cli.options import Common, common_options, warn_of_unrecorded_versions
from whyload.cli.screen import Screen, print_json, working
from whyload.explain import documents
from whyload.explain.changes import compare, in_use_in_either
from whyload.tree import GitTree
from whyload.tree.ancestry import fork_point


@click.command("diff")
@click.argument("ref", default="HEAD", shell_complete=complete_revision)
@click.argument("new_ref", required=False, metavar="[NEW]", shell_complete=complete_revision)
@click.option("--merge-base", is_flag=True, help="Compare with where this branch left REF.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown"]),
    default="text",
    show_default=True,
    help="markdown makes a pull-request comment.",
)
@common_options(personal=False)
def command(ref: str, new_ref: str | None, merge_base: bool, form: str, common: Common) -> None:
    """Show what the changes since REF (default HEAD) do to each agent's context.

    It compares with the files on disk, or with the revision NEW. REF may be OLD..NEW or OLD...NEW.
    """
    if new_ref is None and (span := re.fullmatch(r"(.*?)(\.{2,3})(.*)", ref)):
        ref, new_ref = span[1] or "HEAD", span[3] or "HEAD"
        merge_base = merge_base or span[2] == "..."
    disk = common.open()
    env = disk.env
    if merge_base:
        ref = fork_point(env.root, ref, new_ref or "HEAD")
    old = disk.over(GitTree(env.root, ref, disk.tree))
    new = disk.over(GitTree(env.root, new_ref, disk.tree)) if new_ref else disk
    with working("Comparing"):
        diffs = compare(old, new, in_use_in_either(old, new, common.harnesses), common.model)
    warn_of_unrecorded_versions(new, (diff.harness for diff in diffs))
    if common.as_json or form == "json":
        print_json(documents.document(base=ref, harnesses=documents.of_diffs(env, diffs)))
    elif form == "markdown":
        click.echo(as_markdown(new.tree, env, diffs))
    else:
        with Screen() as screen:
            draw_changes(screen, env, diffs)
            if any(diff.changes for diff in diffs):
                draw_documented_note(screen, (diff.basis for diff in diffs))
