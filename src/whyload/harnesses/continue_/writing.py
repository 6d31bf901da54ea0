"""How the Continue CLI wants each primitive written. It runs nothing from them."""

from collections.abc import Iterator

from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms, running
from whyload.spec import forms as write
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness

RUNS = running.Runs(shell={}, keys=(), manifests=())


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    if primitive.kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS:
        # Without frontmatter, two horizontal rules in the text would pass for it.
        header = {"alwaysApply": True}
        for path in declared_forms.paths_for(harness, Kind.RULE, primitive.name, personal):
            yield write.page(path, header, primitive.standing_text)
        yield from declared_forms.shared_texts(harness, primitive, personal)
