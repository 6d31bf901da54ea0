"""Find the files that a published plugin needs, and that an install leaves behind."""

from collections.abc import Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.definitions import settings_files
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.examples import skill
from whyload.checks.stale.mentions import remembered_references
from whyload.formats.references import SKILL_ANCHORS, Form
from whyload.formats.stances import Stance
from whyload.model import ActivePlugin, Cause, Kind, Trace
from whyload.regexes import regex

_TEXTS = (Kind.SKILL, Kind.AGENT, Kind.PROMPT)
_ABOVE_ROOT = regex(r'(?:PLUGIN_ROOT|extensionPath)\}?(?:\\?")?/(\.\./[\w./@-]*\w)')
# A full reading is slow, and most `../` are in code samples.
_MAY_CLIMB = regex(r'(?:\][(:] ?<?|(?:DIR|Dir)\}?"?/)(?:\./)?\.\./')

OUTSIDE_PLUGIN = Rule(
    id="outside-plugin",
    severity=Severity.WARNING,
    summary="A published plugin needs a file outside its own folder.",
    details="An install copies only the plugin's folder, so a link or a script's path that climbs "
    "out of it works only in this repository. A plugin that the project itself enables is not "
    "reported, since it may be read in place.",
    failing={
        "db/.claude-plugin/plugin.json": '{"name": "db"}\n',
        "db/skills/tidy/SKILL.md": skill(body="Follow [the steps](../../../steps.md)."),
        "steps.md": "Sort them.\n",
    },
    passing={
        "db/skills/tidy/SKILL.md": skill(body="Follow [the steps](steps.md)."),
        "db/skills/tidy/steps.md": "Sort them.\n",
    },
)
RULES = (OUTSIDE_PLUGIN,)


def find_outside(audit: Audit, traces: list[Trace]) -> Iterator[Fault]:
    """Each of `traces` is a user's launch, with one of the project's plugins installed."""
    for trace in traces:
        for plugin in (one for one in trace.plugins if one.folder != audit.env.root):
            for place, target in _climbing_paths(audit, trace, plugin):
                is_left = audit.tree.exists(target) and not paths.is_within(target, plugin.folder)
                if is_left and audit.is_in_project(target) and not _is_enabled(audit, plugin):
                    yield _fault(audit, plugin, place, target)


def _climbing_paths(
    audit: Audit, trace: Trace, plugin: ActivePlugin
) -> Iterator[tuple[Cause, str]]:
    """Yield each place where the plugin has a path with `../`, and where that path leads."""
    texts = {one.path for one in trace.decisions if one.tier and one.kind in _TEXTS}
    settings = {hook.path for hook in trace.hooks} | {server.path for server in trace.servers}
    for path in sorted(texts | settings):
        if not (paths.is_within(path, plugin.folder) and "../" in (text := audit.text(path))):
            continue
        for found in _ABOVE_ROOT.finditer(text):
            line = text.count("\n", 0, found.start()) + 1
            yield Cause(path, line), paths.join(plugin.folder, found[1])
        may_climb = path in texts and _MAY_CLIMB.search(text)
        for one in remembered_references(text) if may_climb else ():
            # Any other path may be one of the user's project.
            is_own = one.form is Form.LINK or one.anchor in SKILL_ANCHORS
            if is_own and one.stance is Stance.PLAIN and not one.target.startswith("/"):
                yield Cause(path, one.line), paths.join(paths.parent(path), one.target)


def _is_enabled(audit: Audit, plugin: ActivePlugin) -> bool:
    is_listed = "@" in plugin.key
    return is_listed and any(plugin.key in audit.text(path) for path in settings_files(audit))


def _fault(audit: Audit, plugin: ActivePlugin, place: Cause, target: str) -> Fault:
    folder = audit.show(plugin.folder)
    return Fault(
        rule=OUTSIDE_PLUGIN,
        harness=None,
        path=place.path,
        line=place.line,
        message=f"it needs {audit.show(target)}, but an install copies only {folder}/",
        fix=f"move or copy the file into {folder}/, or link to it by its URL",
        causes=(place,),
        group=target,
        detail=audit.show(target),
    )
