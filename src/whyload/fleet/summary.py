"""Reduce one checkout to the few figures that a fleet compares."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from whyload.checks.audit import Audit
from whyload.checks.check import audit_of, check
from whyload.checks.findings import Severity
from whyload.engine.opening import open_workspace
from whyload.errors import WhyloadError
from whyload.explain.overview import tokens_by_file
from whyload.fleet.copies import Copy, copy_of
from whyload.fleet.finding import is_bare
from whyload.model import TEXT_KINDS, Kind, Platform
from whyload.privacy.credentials import redacted
from whyload.tree import DiskTree

_SHORT_COMMIT = 8


class Question(Struct, frozen=True, kw_only=True):
    harnesses: tuple[str, ...]
    personal: bool
    model: str | None
    platform: Platform


class Repository(Struct, frozen=True, kw_only=True):
    path: str  # as the user would type it
    always: dict[str, int] = {}  # for each harness, the tokens of every request
    errors: int = 0
    warnings: int = 0
    error: str | None = None  # why it cannot be read
    largest_file: str | None = None  # of the harness that pays most
    faults: dict[str, int] = {}  # the errors and warnings of each rule
    packages: dict[str, str] = {}  # the version of each
    unmodelled: tuple[str, ...] = ()  # the agents that are set up there, and that are not counted

    @property
    def cost(self) -> int:
        return max(self.always.values(), default=0)

    @property
    def payer(self) -> str | None:
        return max(self.always, key=self.always.__getitem__, default=None)


Summary = tuple[Repository, list[Copy]]


def summary_of(folder: str, shown: str, question: Question) -> Summary:
    """Turn a failure into the row's error, so that one checkout cannot stop the others."""
    try:
        return _summary(folder, shown, question)
    except WhyloadError as error:
        reason = "; ".join(filter(None, [str(error), error.hint]))
    except OSError as error:
        is_about_folder = error.filename in (None, folder)
        reason = (error.strerror if is_about_folder else None) or str(error)
    except Exception as error:
        reason = f"whyload failed here ({error!r}); run `whyload check` there for the details"
    return Repository(path=shown, error=redacted(reason)), []


def _summary(folder: str, shown: str, question: Question) -> Summary:
    os.listdir(folder)  # a folder that cannot be listed would pass for an empty project
    if is_bare(DiskTree(), folder):
        raise WhyloadError("it is a bare repository", "clone it")
    workspace = open_workspace(
        folder, variables=dict(os.environ), personal=question.personal, platform=question.platform
    ).choosing(question.harnesses)
    audit = audit_of(workspace, question.harnesses, question.model)
    checked = check(audit)
    findings = [one for one in checked.findings if one.severity is not Severity.NOTE]
    shares = {
        name: tokens_by_file(workspace, workspace.trace(harness, audit.scenario).first_request)
        for name, harness in audit.harnesses.items()
    }
    dearest = max(shares.values(), key=lambda by_file: sum(by_file.values()))
    errors = sum(finding.severity is Severity.ERROR for finding in findings)
    repository = Repository(
        path=shown,
        always={name: sum(by_file.values()) for name, by_file in shares.items()},
        errors=errors,
        warnings=len(findings) - errors,
        largest_file=audit.show(max(dearest, key=dearest.__getitem__)) if dearest else None,
        faults=dict(Counter(finding.rule for finding in findings).most_common()),
        packages=_packages(audit),
        unmodelled=tuple(dict.fromkeys(one.agent for one in checked.unmodelled)),
    )
    return repository, list(_copies(audit))


def _packages(audit: Audit) -> dict[str, str]:
    if not audit.workspace.has_packages:
        return {}
    from whyload.packages.status import record_of

    with suppress(WhyloadError):  # `check` has reported a broken lock
        if lock := record_of(audit.workspace).lock:
            pinned = ((name, one) for name, one in lock.packages.items() if one.commit)
            return {name: one.tag or str(one.commit)[:_SHORT_COMMIT] for name, one in pinned}
    return {}


def _copies(audit: Audit) -> Iterator[Copy]:
    """Installed files are left out, since their package's version stands for them."""
    for path, readers in audit.reachable(*TEXT_KINDS, Kind.SKILL, Kind.AGENT, Kind.PROMPT):
        if audit.is_in_project(path) and path not in audit.owners:
            kind = next(iter(readers.values())).kind
            if copy := copy_of(kind, audit.show(path), audit.text(path)):
                yield copy
