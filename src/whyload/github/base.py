"""Choose the commit that a change is compared with, so that it answers only for itself."""

from typing import NamedTuple

from whyload.errors import WhyloadError
from whyload.github.clone import Clone
from whyload.github.event import Event, Payload, PullRequest

AUTOMATIC = "auto"


class Base(NamedTuple):
    commit: str
    role: str  # words that say why it is the base


def choose_base(clone: Clone, event: Event, named: str) -> Base | None:
    """Return None if the event has no base, so that everything is checked."""
    request, group = event.payload.pull_request, event.payload.merge_group
    if not named:
        return None
    # The event's base.sha may be older than the commit that the merge was made on.
    if request and named in (AUTOMATIC, request.base.sha):
        return _of_pull_request(clone, request, event)
    if named != AUTOMATIC:
        return Base(clone.fork_point(clone.commit(named)), f"where this commit left {named}")
    if group:
        return Base(clone.fork_point(clone.commit(group.base_sha)), "next ahead in the merge queue")
    return _of_push(clone, event.payload) if event.name == "push" else None


def _of_pull_request(clone: Clone, request: PullRequest, event: Event) -> Base:
    head, target = clone.head(), request.base.ref
    # The branch's own last commit may be a merge too, whose first parent is no base.
    if head.id != request.head.sha and len(head.parents) == 2:
        is_the_events = event.name == "pull_request" and head.id == event.commit
        if is_the_events or head.parents[1] == request.head.sha:
            return Base(clone.commit(head.parents[0]), "the first parent of the merge commit")
    fork = clone.fork_point(clone.branch(target))
    if fork == head.id != request.head.sha:
        raise WhyloadError(
            f"the checkout is of {target}, and has nothing of pull request {request.number}",
            "run on `pull_request`, and give actions/checkout no `ref`",
        )
    return Base(fork, f"where this branch left {target}")


def _of_push(clone: Clone, push: Payload) -> Base | None:
    default = push.repository.default_branch
    if not (push.ref or "").startswith("refs/heads/"):
        return None
    if default and push.ref != f"refs/heads/{default}":
        # Since the last push, the branch may have merged what the default branch did.
        return Base(clone.fork_point(clone.branch(default)), f"where this branch left {default}")
    if not (before := push.before or "").strip("0"):
        return None
    return Base(clone.fork_point(clone.commit(before)), "the last commit before this push")
