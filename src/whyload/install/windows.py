"""What a colleague on Windows loses of a hook that a package wrote for a POSIX shell."""

from collections.abc import Iterable, Iterator, Mapping

from whyload import paths
from whyload.install.planner import Install
from whyload.model import Kind, Platform, Trace
from whyload.placement.verify import Shortfall
from whyload.regexes import regex
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness

# A program and plain words, which PowerShell reads as sh does.
_PLAIN = regex(r"""\w[\w.-]*(?: +(?:[\w./:=-]+|"[\w ./:=-]*"|'[\w ./:=-]*'))*""")
_NEEDS_POSIX = regex(r"^(?:(?:ba|z|da)?sh|env|test|grep|sed|awk|true)\b|\.(?:ba|z)?sh\b")


def shortfalls(install: Install, traces: Iterable[Trace]) -> Iterator[Shortfall]:
    """List those losses. They do not affect the choice of forms, which would change locks."""
    place = install.place
    if place.personal and place.launch.env.platform is not Platform.WINDOWS:
        return
    hooks = [one for one in install.placements if one.primitive.kind is Kind.HOOK]
    for target, trace in zip(install.targets, traces, strict=True):
        read = {paths.relative(hook.path, place.base) for hook in trace.hooks}
        for placement in hooks:
            delivery = placement.deliveries.get(target.id)
            forms = [form for form in placement.forms if not read.isdisjoint(form.paths)]
            for loss in (
                _losses(target, placement.primitive, forms) if delivery and delivery.copies else ()
            ):
                yield Shortfall(target.id, Kind.HOOK, placement.primitive.name, loss)


def _losses(harness: Harness, hook: Primitive, forms: Iterable[Form]) -> Iterator[str]:
    """`forms` are those through which the harness gets the hook."""
    handlers = (setting.value for form in forms for setting in form.settings)
    command = hook.fields["command"].strip()
    if any(isinstance(h, Mapping) and "bash" in h and "powershell" not in h for h in handlers):
        yield "it does not run on Windows, where a hook needs a `powershell` command"
    elif harness.hooks and harness.hooks.launch.posix_on_windows:
        return
    elif not _PLAIN.fullmatch(command) or _NEEDS_POSIX.search(command):
        yield "it may not run on Windows, as its command needs a POSIX shell"
