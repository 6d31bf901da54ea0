"""How Windsurf wants instructions, rules and skills written."""

from collections.abc import Iterator

from whyload.model import TEXT_KINDS, Kind
from whyload.spec import declared_forms
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import SHARED_FILE, Harness
from whyload.spec.running import Runs

RUNS = Runs(shell={})  # its documented pages have no shell lines


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    """A rule's globs stand bare, as in Windsurf's docs, though that is not YAML."""
    if primitive.kind is Kind.SKILL:
        yield from declared_forms.skill_folders(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS and personal:
        yield from declared_forms.shared_texts(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS:
        path = declared_forms.paths_for(harness, Kind.RULE, primitive.name, personal)[0]
        trigger = f"glob\nglobs: {','.join(primitive.globs)}" if primitive.globs else "always_on"
        yield Form(files={path: f"---\ntrigger: {trigger}\n---\n{primitive.body}".encode()})
        shared = declared_forms.shared_texts(harness, primitive, personal)
        yield from (form for form in shared if form.paths[0].endswith(SHARED_FILE))
