"""Read the labels of the pull request that a workflow runs for."""

import re
from contextlib import suppress

from whyload.github.event import Event, PullRequest
from whyload.github.rest import Api, ApiError


def has_label(api: Api, event: Event, name: str) -> bool:
    labels = (label for request in _pull_requests(api, event) for label in request.labels)
    return any(label.name.casefold() == name.casefold() for label in labels)


def _pull_requests(api: Api, event: Event) -> list[PullRequest]:
    """Follow a pull request into the queue and onto its target, where its growth shows again."""
    if request := event.payload.pull_request:
        with suppress(ApiError):  # a job that is run again gets the old event
            request = api.get(f"{api.repository}/pulls/{request.number}", PullRequest)
        return [request]
    if group := event.payload.merge_group:
        numbers = re.findall(r"/pr-(\d+)-\w+$", group.head_ref)
        return [api.get(f"{api.repository}/pulls/{number}", PullRequest) for number in numbers]
    if event.name == "push":
        return list(api.pages(f"{api.repository}/commits/{event.commit}/pulls", list[PullRequest]))
    return []
