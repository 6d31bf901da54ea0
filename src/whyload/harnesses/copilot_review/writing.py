"""How Copilot's code review wants instructions, rules and skills written."""

from collections.abc import Iterator

from whyload.harnesses import _github_forms as github
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness
from whyload.spec.running import Runs

RUNS = Runs(shell={})  # its documented pages have no shell lines


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    """It runs on GitHub, so no personal file reaches it."""
    if primitive.kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS and not personal:
        yield from github.forms(primitive, personal)
