"""Find the symlinks that stand for a harness's folder and lead nowhere.

Such a link leaves no file that could have a decision, so no trace reports it.
"""

from collections.abc import Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.stale.judge import ask
from whyload.formats.gitignore import ignored_among
from whyload.model import Trace
from whyload.runs.reading import link_end
from whyload.tree.past import Inquiry


def dangling_folders(audit: Audit, trace: Trace, rule: Rule) -> Iterator[Fault]:
    tree, places = audit.tree, audit.harnesses[trace.harness].places
    for link in sorted({paths.child(audit.env.root, one.folder) for one in places if one.folder}):
        dangles = tree.is_link(link) and not tree.exists(link)
        if dangles and not (_is_blamed(link, trace) or _may_work_elsewhere(audit, link)):
            target = tree.raw_target(tree.landing_place(link))
            yield Fault(
                rule=rule,
                harness=trace.harness,
                path=link,
                message=f"it is a symlink that leads nowhere; its target is {target!r}",
                fix="point it at a folder that exists, or delete it",
                severity=Severity.WARNING,
            )


def _is_blamed(path: str, trace: Trace) -> bool:
    return any(cause.path == path for decision in trace.decisions for cause in decision.causes)


def _may_work_elsewhere(audit: Audit, link: str) -> bool:
    """Say whether another checkout may have the target, such as one in which a script has run."""
    tree, env = audit.tree, audit.env
    if not (target := link_end(tree, link)):
        return False
    if not audit.is_in_project(target):
        return True
    nearest = next(filter(tree.entry, paths.upward(target)))
    # A submodule that is not checked out lists as empty, and so does a second link that dangles.
    if not tree.listing(nearest) and not tree.is_file(nearest):
        return True
    if ignored_among(tree, env.root, [paths.child(target, "any/file")], env.home):
        return True
    in_index = ask(audit, Inquiry(endings=(paths.relative(target, env.root),))).present
    return target in in_index  # a sparse checkout leaves it out
