"""whyload action"""

import json
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
from msgspec.structs import replace

from whyload import __version__, paths
from whyload.checks import exports
from whyload.checks.acceptance import Acceptance, by_trailers
from whyload.checks.check import audit_of, check
from whyload.checks.findings import CheckResult
from whyload.checks.sarif import as_sarif
from whyload.cli.changes import HEADING
from whyload.cli.findings import shown_findings, summary_line
from whyload.cli.markdown import escaped
from whyload.cli.options import Common, common_options, warn_of_unrecorded_versions
from whyload.cli.review import Review, scope_line
from whyload.cli.screen import printable
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain.changes import compare, in_use_in_either
from whyload.github import comments
from whyload.github.base import AUTOMATIC, choose_base
from whyload.github.clone import Clone
from whyload.github.event import Event, read_event
from whyload.github.labels import has_label
from whyload.github.rest import Api, ApiError
from whyload.privacy.credentials import redacted
from whyload.tree import DiskTree, GitTree

_TOKEN_VARIABLE = "WHYLOAD_GITHUB_TOKEN"
_LONGEST_SUMMARY = 1024 * 1024
_NOT_ALLOWED = (401, 403, 404)


class _Job(NamedTuple):
    event: Event
    api: Api
    marker: str | None  # of the comment; None if there is to be none
    author: str
    label: str


@click.command("action")
@click.option(
    "--base",
    default=AUTOMATIC,
    show_default=True,
    metavar="REF",
    help="Report only what is new since this revision. auto follows the event; empty checks all.",
)
@click.option("--strict", type=bool, default=False, help="Fail on warnings too.")
@click.option("--sarif", default="", metavar="FILE", help="Also write the findings here.")
@click.option("--comment", type=bool, default=True, help="Keep a comment on the pull request.")
@click.option("--comment-author", default="", metavar="LOGIN", help="Whom the token comments as.")
@click.option(
    "--growth-label",
    default="accept-context-growth",
    show_default=True,
    metavar="NAME",
    help="The label that accepts a pull request's growth.",
)
@common_options(personal=False)
def command(
    base: str,
    strict: bool,
    sarif: str,
    comment: bool,
    comment_author: str,
    growth_label: str,
    common: Common,
) -> None:
    """Check a change in a GitHub workflow, and write annotations, a summary and a comment.

    It fetches the history that it needs from origin, and comments with the token in
    WHYLOAD_GITHUB_TOKEN. Exits 1 on an error.
    """
    if common.as_json:
        raise click.UsageError("--json does not go with action; use `whyload check --json`")
    # Taken out of the environment, so that neither git nor a project's settings can read it.
    api = Api(os.environ, os.environ.pop(_TOKEN_VARIABLE, ""))
    marker = comments.marker_for(_folder_in_repository(common.folder)) if comment else None
    job = _Job(read_event(os.environ), api, marker, comment_author.strip(), growth_label.strip())
    request = job.event.payload.pull_request
    if request and request.state == "closed" and base.strip() == AUTOMATIC:
        # A label on a merged pull request starts a run too, with its target checked out.
        _annotate("notice", f"Pull request {request.number} is closed, so it was not checked.")
        return
    try:
        review = _review(job, common, base.strip(), strict)
    except WhyloadError as error:
        _tell_of_failure(job, error)
        raise SystemExit(2) from None
    _publish(job, review)
    if sarif:
        result = review.result
        if review.base and base.strip() == AUTOMATIC and job.event.name == "push":
            # Code scanning closes each alert that a branch's latest upload lacks.
            result = check(audit_of(review.workspace, common.harnesses, common.model))
        _write_sarif(Path(sarif), review.workspace, result)
    if not review.passes:
        raise SystemExit(1)


def _folder_in_repository(folder: str) -> str:
    """Find it without the workspace, which a bad whyload.toml keeps from opening."""
    launched = paths.from_native(os.path.realpath(folder))
    return paths.relative(launched, DiskTree().find_up(launched) or launched) or "."


def _review(job: _Job, common: Common, named: str, strict: bool) -> Review:
    disk = common.open()
    clone = Clone(disk.env.root, partial(_annotate, "warning"))
    base = choose_base(clone, job.event, named)
    _log(scope_line(base))
    audit = audit_of(disk, common.harnesses, common.model)
    if base is None:
        result, diffs = check(audit), []
    else:
        result = check(audit, base.commit, accept=partial(_acceptance, job, clone, base.commit))
        del audit  # a monorepo's is large
        old = disk.over(GitTree(clone.root, base.commit, disk.tree))
        diffs = compare(old, disk, in_use_in_either(old, disk, common.harnesses), common.model)
    warn_of_unrecorded_versions(disk, result.harnesses)
    return Review(disk, base, result, diffs, result.passes(strict=strict))


def _acceptance(job: _Job, clone: Clone, base: str) -> Acceptance:
    label = f'the label "{job.label}"'
    try:
        if job.label and has_label(job.api, job.event, job.label):
            return Acceptance(tokens=None, by=label)
    except ApiError as error:
        _annotate("warning", f"cannot look for {label}: {error}; it needs `pull-requests: read`")
    try:
        clone.fetch_commits_since(base)
    except WhyloadError as error:
        _annotate("warning", f"a trailer may be missed: {error}; {error.hint}")
    can_be_labelled = job.label and job.event.payload.pull_request
    return replace(by_trailers(clone.root, base), other_way=label if can_be_labelled else "")


def _publish(job: _Job, review: Review) -> None:
    tree, env = review.workspace.tree, review.workspace.env
    for line in exports.as_annotations(tree, env, review.findings):
        click.echo(printable(line))
    _log(summary_line(review.result, False))
    # GitHub shows only ten annotations of each level, so the summary lists the findings too.
    _add_to_summary(review.as_markdown(_LONGEST_SUMMARY, "the log lists"))
    text = review.as_markdown(comments.LONGEST, "the job summary lists")
    _comment(job, text, may_create=review.has_news)


def _tell_of_failure(job: _Job, error: WhyloadError) -> None:
    """Report the error, and replace an earlier comment, which would pass for this commit's."""
    message = "; ".join(filter(None, [str(error), *error.details, error.hint]))
    _annotate("error", message)
    opening = f"{HEADING}\n\n**Not checked.**"
    _add_to_summary(f"{opening} {escaped(message, 2_000)}\n")
    _comment(job, f"{opening} The job summary says why.\n", may_create=False)


def _comment(job: _Job, text: str, *, may_create: bool) -> None:
    if not (job.marker and (request := job.event.payload.pull_request)):
        return
    try:
        stranger = comments.keep_comment(
            job.api, request.number, job.marker, text, author=job.author, may_create=may_create
        )
    except ApiError as error:
        level, advice = "warning", ""
        if error.status in _NOT_ALLOWED:  # as on every pull request from a fork
            level, advice = "notice", " A comment needs `pull-requests: write`, which forks lack."
        _annotate(level, f"No comment was written: {error}. See the job summary.{advice}")
        return
    if stranger:
        _annotate("warning", f"set `comment-author: {stranger}`, or each run adds a comment")


def _add_to_summary(text: str) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as summary:
            summary.write(text.encode())


def _write_sarif(file: Path, workspace: Workspace, result: CheckResult) -> None:
    shown = replace(result, findings=tuple(shown_findings(result, with_notes=False)))
    with suppress(FileExistsError):  # which the write reports by the file's own name
        file.parent.mkdir(parents=True)
    document = as_sarif(workspace.tree, workspace.env, shown, __version__)
    file.write_text(json.dumps(document) + "\n", encoding="utf-8")


def _annotate(level: str, message: str) -> None:
    click.echo(printable(f"::{level} title=whyload::{exports.command_data(redacted(message))}"))


def _log(line: str) -> None:
    """The runner takes `##[` for the start of a command anywhere in a plain line."""
    click.echo(printable(line).replace("##[", "## ["))
