"""Cursor's globs, and the decision for what waits on them."""

from whyload import paths
from whyload.formats.globs import glob_matcher
from whyload.harnesses.cursor.facts import FACTS, RULES_PAGE, USER_REPORTS
from whyload.harnesses.cursor.header import Page
from whyload.model import Cause, Code, Decision, Fact, Item, Problem, Scope, Status, Tier
from whyload.session import Run
from whyload.wording import series

GLOBS = FACTS.documented(
    "rules",
    "Globs are separated by commas and anchored at the project root, so `*.ts` covers root files "
    "only. Lists are undocumented but common, and are taken to match.",
    RULES_PAGE,
)
DOUBTFUL_GLOBS = FACTS.documented(
    "rules",
    "Users report that braces in a glob do not work, and that quotes may stay in the pattern. "
    "Braces are taken not to match, and a quoted pattern to match.",
    *USER_REPORTS,
)
IN_CONTEXT = FACTS.documented(
    "rules",
    "A rule with globs arrives once a matching file is attached, mentioned or open. Users report "
    "that a file which the agent reaches by itself does not count.",
    RULES_PAGE,
    *USER_REPORTS,
)


def scope_of(run: Run, item: Item, page: Page, key: str, folder: str) -> Scope:
    """The files under `folder` that `key` selects. Raises LimitError."""
    patterns = page.entries(key)
    matchers = [glob_matcher(pattern.removeprefix("./")) for pattern in patterns]
    for pattern in patterns:
        if "{" in pattern:
            reason = f"users report that braces do not work, so {pattern} probably never matches"
            fix = "write out each alternative, with commas between them"
            problem = Problem(Code.UNPREDICTABLE, reason, fix, fact=DOUBTFUL_GLOBS)
            run.notice(item.path, page.line(key), problem)

    def matches(path: str) -> bool:
        if not paths.is_within(path, folder):
            return False
        # The docs do not say which folder anchors a nested rule's globs, so either counts.
        forms = {paths.relative(path, folder), paths.relative(path, run.env.cwd)}
        return any(matcher(form) for matcher in matchers for form in forms)

    return Scope(tuple(patterns), matches, page.line(key))


def wait(run: Run, item: Item, body: str, scope: Scope, fact: Fact) -> None:
    patterns = series(scope.patterns, "or", most=4)
    run.ledger.record(
        Decision(
            path=item.path,
            kind=item.kind,
            name=item.name,
            status=Status.SILENT,
            reason=f"it waits for a file that matches {patterns} to be in context",
            tier=Tier.SCOPED,
            code=Code.WAITING,
            causes=(Cause(item.path, scope.line),),
            fix="attach or open such a file, or change its patterns",
            fact=fact,
            text=body,
            scope=scope,
        )
    )
