"""A long scoped rule reaches a harness without scopes as one sentence that names its file."""

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.model import Kind
from whyload.packages.copies import POINTER_OPENING, digest_of_scope
from whyload.placement.arrivals import Arrivals, Resident, substance
from whyload.placement.reaching import Veto
from whyload.spec.forms import Primitive
from whyload.sync.source import Source
from whyload.wording import series

# In tokens. One such rule stays within the growth that `check --base` allows by default.
_LONGEST_COPIED = 400


def with_pointer(workspace: Workspace, rule: Source) -> Source:
    """Give a rule its pointer, which is placed like an always-on instruction."""
    if not (globs := rule.primitive.globs):
        return rule
    root = workspace.env.root
    scope = series((f"`{glob}`" for glob in globs), "or", most=len(globs))
    text = f"{POINTER_OPENING}{scope}, read `{paths.relative(rule.path, root)}`.\n"
    resident = Resident(
        path=rule.path,
        kind=Kind.RULE,
        owner=root,
        primitive=Primitive(kind=Kind.INSTRUCTION, name=rule.primitive.name, body=text),
        lines=substance(text),
    )
    digest = digest_of_scope(workspace.tree, rule.path)
    pointer = Source(resident=resident, digest=digest, is_pointer=True)
    return replace(rule, pointer=pointer, is_long=is_too_long_for_every_request(workspace, rule))


def is_too_long_for_every_request(workspace: Workspace, scoped: Source) -> bool:
    return workspace.counter.count(scoped.primitive.body) > _LONGEST_COPIED


def always_on_veto(rule: Source) -> Veto:
    """Rule out a form that would put a long scoped text into a harness's every request."""

    def is_always_on(arrivals: Arrivals) -> bool:
        return any(one.is_always for one in arrivals.of(rule.resident))

    reason = "every request would carry its whole text"
    return lambda old, now: reason if is_always_on(now) and not is_always_on(old) else None
