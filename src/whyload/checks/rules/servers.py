"""Report the MCP servers whose size the budgets and the growth gate lack."""

from collections.abc import Iterator

from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.errors import ParseError
from whyload.formats.server_sizes import FILE_NAME
from whyload.mechanisms import measured
from whyload.model import Cause, Notice, Trace

UNMEASURED = Rule(
    id="unmeasured",
    severity=Severity.WARNING,
    summary="An MCP server's size is stale or missing.",
    details="No total counts such a server. That is a warning where a budget in tokens would, or "
    f"where {FILE_NAME} cannot be read. Otherwise it is a note, given once the project has "
    "measured any server, or when the server is new under `--base`.",
    failing={
        "opencode.json": '{"mcp": {"db": {"type": "local", "command": ["db-server", "--v2"]}}}\n',
        FILE_NAME: 'version = 1\n\n[[servers]]\nnames = ["db"]\nfingerprint = "0a1b2c3d4e5f"\n',
    },
    passing={"opencode.json": "{}\n"},
)
RULES = (UNMEASURED,)

_COUNTS_SERVERS = ("always", "on-demand", "worst-file")


def find(audit: Audit) -> Iterator[Fault]:
    file = measured.project_file(audit.env)
    try:
        measured.read(audit.tree, file)
    except ParseError as error:
        message, fix = f"no MCP server is counted: {error}", error.hint or ""
        yield Fault(
            rule=UNMEASURED, harness=None, path=file, line=error.line, message=message, fix=fix
        )
        return
    if audit.tree.entry(file) or _has_budget(audit):
        for trace in audit.traces:
            yield from (
                fault_for(audit, trace, notice) for notice in trace.uncounted if notice.server
            )


def _has_budget(audit: Audit) -> bool:
    budgets = audit.workspace.config.budget
    return any(one.of in _COUNTS_SERVERS and one.tokens is not None for one in budgets)


def fault_for(audit: Audit, trace: Trace, notice: Notice) -> Fault:
    return Fault(
        rule=UNMEASURED,
        harness=trace.harness,
        path=notice.path,
        line=notice.line,
        message=f"{notice.problem.reason}, so the budgets and the growth gate leave it out",
        fix=notice.problem.fix,
        causes=(Cause(notice.path, notice.line),),
        severity=None if _has_budget(audit) else Severity.NOTE,
        group=notice.server,
        detail=notice.server or "",
    )
