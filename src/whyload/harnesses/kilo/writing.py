"""How Kilo wants each primitive written: as OpenCode does, and rules in a folder too."""

from collections.abc import Iterator

from whyload.harnesses.kilo import HARNESS
from whyload.harnesses.kilo.layout import DIRS
from whyload.harnesses.opencode import writing as parent
from whyload.model import TEXT_KINDS
from whyload.spec import declared_forms
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness

KNOWS = parent.KNOWS
RUNS = parent.runs_from(*(folder.format_map(HARNESS.names) for folder in DIRS))


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    for form in parent.forms(harness, primitive, personal):
        # In a project, an {env:} would make Kilo drop the server or the whole config.
        if personal or not any("{env:" in str(setting.value) for setting in form.settings):
            yield form
    if primitive.kind in TEXT_KINDS:
        yield from declared_forms.rule_pages(harness, primitive, personal)[:1]
