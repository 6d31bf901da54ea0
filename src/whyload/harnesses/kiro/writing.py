"""How Kiro wants instructions, rules and skills written."""

from collections.abc import Iterator

from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms
from whyload.spec import forms as write
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness
from whyload.spec.running import Runs

RUNS = Runs(shell={})  # its documented pages have no shell lines


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    globs = list(primitive.globs)
    if primitive.kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS:
        (path,) = declared_forms.paths_for(harness, Kind.RULE, primitive.name, personal)
        header = {
            "inclusion": "fileMatch" if globs else "always",
            "fileMatchPattern": globs[0] if len(globs) == 1 else globs or None,
        }
        yield write.page(path, header, primitive.body)
        yield from () if globs else declared_forms.shared_texts(harness, primitive, personal)
