"""Read the event that started a workflow."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from whyload.errors import WhyloadError


class Label(Struct, frozen=True):
    name: str


class Side(Struct, frozen=True):
    sha: str = ""
    ref: str = ""


class PullRequest(Struct, frozen=True):
    number: int
    state: str = "open"
    base: Side = Side()
    head: Side = Side()
    labels: tuple[Label, ...] = ()


class MergeGroup(Struct, frozen=True):
    base_sha: str
    head_ref: str = ""


class Repository(Struct, frozen=True):
    default_branch: str = ""


class Payload(Struct, frozen=True):
    pull_request: PullRequest | None = None
    merge_group: MergeGroup | None = None
    repository: Repository = Repository()
    ref: str | None = None
    before: str | None = None


class Event(Struct, frozen=True):
    name: str
    commit: str  # which the workflow runs for
    payload: Payload


def read_event(variables: Mapping[str, str]) -> Event:
    payload = Payload()
    if path := variables.get("GITHUB_EVENT_PATH"):
        try:
            payload = msgspec.json.decode(Path(path).read_bytes(), type=Payload)
        except (OSError, ValueError) as error:
            raise WhyloadError(
                f"cannot read the workflow's event: {error}",
                "GITHUB_EVENT_PATH must name the file that GitHub's runner wrote",
            ) from error
    return Event(variables.get("GITHUB_EVENT_NAME", ""), variables.get("GITHUB_SHA", ""), payload)
