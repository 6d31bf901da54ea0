"""Find the credentials that are written out in the definition of a server or a hook."""

import re
from collections.abc import Iterator
from typing import Any

from whyload.checks.audit import Audit
from whyload.checks.definitions import servers_in, settings_files, table_of
from whyload.checks.findings import Fault, Rule, Severity
from whyload.formats.frontmatter import BOM, split
from whyload.formats.settings import SETTINGS_SUFFIXES, Table
from whyload.model import Cause, Kind
from whyload.privacy.credentials import ALLOW_MARK, credentials_in_definitions
from whyload.regexes import regex

_SERVER = '{"mcpServers": {"db": {"command": "db", "env": {"DB_TOKEN": "%s"}}}}\n'
_DEFINES = regex(r"(?m)^(?:hooks|mcpServers|mcp-servers):")
_ON_THIS_MACHINE = r"@(?:localhost|127\.0\.0\.1|\[::1\]|host\.docker\.internal|[\w-]+)(?![\w.-])"

CREDENTIAL = Rule(
    id="credential",
    severity=Severity.ERROR,
    summary="A server's or a hook's definition holds a literal credential.",
    details="Everyone who can read the repository has it. The settings' `env`, which hooks and "
    "servers inherit, counts too. An error for a value that looks issued or random, and a warning "
    "for any other under a name such as `password`. References, placeholders, the password of a "
    "local database and files that git ignores are fine. The value is never printed. "
    f"`{ALLOW_MARK}` in a comment on the line marks a false alarm.",
    failing={".mcp.json": _SERVER % "k7Qp2mV9xLw4Zr8tB3nD6s"},  # pragma: allowlist secret
    passing={".mcp.json": _SERVER % "${DB_TOKEN}"},
)
RULES = (CREDENTIAL,)


def find(audit: Audit) -> Iterator[Fault]:
    texts = {path: audit.text(path) for path in settings_files(audit)}
    for path, _ in audit.reachable(Kind.SKILL, Kind.AGENT, Kind.PROMPT):
        text = audit.text(path)
        may_define = "\nhooks:" in text or "\nmcp" in text
        if may_define and audit.is_in_project(path) and not path.endswith(SETTINGS_SUFFIXES):
            header = split(text.removeprefix(BOM)).header or ""
            texts |= {path: f"---\n{header}"} if _DEFINES.search(header) else {}
    faults = [fault for path, text in texts.items() for fault in _in_file(audit, path, text)]
    personal = audit.workspace.unshared({fault.path for fault in faults}) if faults else set()
    yield from (fault for fault in faults if fault.path not in personal)


def _in_file(audit: Audit, path: str, text: str) -> Iterator[Fault]:
    if not (found := credentials_in_definitions(text)):
        return
    holders = _holders(table_of(audit, path))
    for (line, value), is_sure in found.items():
        # A file that does not parse has leaked all the same.
        names = (name for name, part in holders if any(value in one for one in _strings(part)))
        holder = next(names, None) if holders else "this line" if is_sure else None
        if holder and not re.search(f":{re.escape(value)}{_ON_THIS_MACHINE}", text):
            what = "a literal credential" if is_sure else "what may be a literal password"
            yield Fault(
                rule=CREDENTIAL,
                harness=None,
                path=path,
                line=line,
                message=f"{holder} holds {what}, which everyone with a clone can read",
                fix="revoke it, and take the new one from an environment variable",
                causes=(Cause(path, line),),
                severity=None if is_sure else Severity.WARNING,
                group=path,
                detail=f"{holder} {hash(value)}",  # so that a second one is new under --base
            )


def _holders(table: Table) -> list[tuple[str, Any]]:
    servers = [(f"the server {name}", server) for name, server in servers_in(table)]
    hooks = [table.get(key) for key in ("hooks", "notify", "statusLine")]
    return [*servers, ("a hook", hooks), ("`env`", table.get("env"))] if table else []


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for one in value.values() if isinstance(value, dict) else value:
            yield from _strings(one)
    elif isinstance(value, str):
        yield value
