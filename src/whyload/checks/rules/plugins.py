"""Find the plugins that the settings enable, and that are not installed."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity, fault_of
from whyload.mechanisms.plugins.states import can_see_installs
from whyload.model import Cause

PLUGIN_ABSENT = Rule(
    id="plugin-absent",
    severity=Severity.WARNING,
    summary="A plugin is enabled and not installed.",
    details="None of its parts loads, and no budget counts them. Plugins are installed in the home "
    "folder, so this is a warning only under `--personal`. Otherwise, as in CI, it is a note.",
    failing={".claude/settings.json": '{"enabledPlugins": {"tables@acme": true}}\n'},
    passing={".claude/settings.json": '{"enabledPlugins": {"tables@acme": false}}\n'},
)
RULES = (PLUGIN_ABSENT,)


def find(audit: Audit) -> Iterator[Fault]:
    for trace in audit.traces:
        harness = audit.harnesses[trace.harness]
        for notice in trace.uncounted:
            problem = notice.problem
            if not harness.plugins or problem.fact != harness.plugins.fact:
                continue
            is_sure = can_see_installs(audit.tree, audit.env)
            place, severity = Cause(notice.path, notice.line), None if is_sure else Severity.NOTE
            fault = fault_of(PLUGIN_ABSENT, trace.harness, place, problem, severity)
            fault = replace(fault, detail=problem.reason, group=place if is_sure else place.path)
            yield fault
            lost = (d.path for d in trace.decisions if is_sure and d.reason == problem.reason)
            yield from (replace(fault, path=path, line=None) for path in lost)
