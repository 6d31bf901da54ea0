"""The only code that changes a project. It applies a plan whole, or not at all."""

from contextlib import suppress

from whyload import paths
from whyload.edits import files, journal, steps
from whyload.edits.locking import exclusive
from whyload.edits.plan import Plan, content_at
from whyload.edits.recovery import Outcome, recover
from whyload.errors import Refusal, WhyloadError
from whyload.tree import DiskTree


def apply(plan: Plan) -> None:
    """Raises WhyloadError, with the project as it was, if a file has changed or a write fails."""
    if not plan:
        return
    root = journal.root_for(plan.root)
    with exclusive(root):
        _check_unchanged(plan)
        path, draft = paths.child(root, journal.FILE_NAME), journal.draft_path(root)
        try:
            journal.begin(plan)
            if plan.lock in plan.after and plan.interim_lock:
                files.put(path := plan.lock, plan.interim_lock, draft=draft)
            for path in steps.in_writing_order(plan):
                steps.write(plan, path, draft)
            steps.remove_empty_folders(root, _folders_of_deleted(plan))
            journal.end(root)
        except BaseException as error:
            hint = "put that right and run again, which first undoes this run"
            with suppress(OSError, WhyloadError):
                if recover(root) is not Outcome.LEFT:
                    hint = "nothing was changed; put that right and run again"
            if not isinstance(error, OSError):
                raise
            message = f"cannot write {paths.relative(path, plan.root)}: {error.strerror}"
            raise WhyloadError(message, hint) from error


def _folders_of_deleted(plan: Plan) -> set[str]:
    parents = {paths.parent(path) for path, content in plan.after.items() if content is None}
    return {above for parent in parents for above in paths.upward(parent, plan.root)[:-1]}


def _check_unchanged(plan: Plan) -> None:
    disk = DiskTree()
    for path, expected in plan.before.items():
        if plan.is_below_deleted_link(path):
            continue
        # On a disk that ignores letter case, this also stops a rename from eating its own file.
        if disk.landing_place(path) != path or content_at(disk, path) != expected:
            message = f"{paths.relative(path, plan.root)} changed while whyload was working"
            raise Refusal(message, "nothing was changed; run the command again")
