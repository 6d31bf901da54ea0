"""Find the servers of one name whose definitions no longer agree."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from whyload.checks.audit import Audit
from whyload.checks.definitions import servers_in, settings_files, table_of
from whyload.checks.drift.dialects import home_of, patterns_for
from whyload.checks.findings import Fault, Rule
from whyload.checks.shares import is_shared
from whyload.engine.usage import shows_use
from whyload.formats import settings
from whyload.mechanisms.server_definitions import (
    SECRET_WORD,
    VARIABLE,
    Definition,
    Transport,
    definition_of,
)
from whyload.model import Cause, Kind
from whyload.regexes import regex
from whyload.wording import clip

# Parts of a server's definition that leave it the same server, such as the project's folder.
_EITHER_WAY = regex(
    r"(?i)^(?:\$\{\w*(?:workspace|project|pwd|plugin)\w*\}|\.)(?:/|$)|^(?:-y|--yes)$|@latest$"
    r"|(?:/(?:sse|mcp))?/?$"
)
_QUOTED = 80  # characters


class _Server(NamedTuple):
    path: str
    definition: Definition


def drift_in_servers(audit: Audit, rule: Rule) -> Iterator[Fault]:
    files = [audit.candidates[p] for p in settings_files(audit) if p in audit.candidates]
    files = [one for one in files if is_shared(audit, one.path) and shows_use(one, audit.env.root)]
    owners = Counter(one.owner for one in files)
    groups: defaultdict[tuple[str | None, str], dict[str, _Server]] = defaultdict(dict)
    for one in (one for one in files if owners[one.owner] > 1):
        for name, table in servers_in(table_of(audit, one.path)):
            groups[one.owner, name].setdefault(
                home_of(one), _Server(one.path, definition_of(table))
            )
    for (owner, name), group in groups.items():
        first, *others = group.values()
        for other in others:
            difference = _difference(audit, other.definition, first.definition)
            if difference and not audit.workspace.unshared([first.path, other.path]):
                place, twin = (
                    Cause(one.path, settings.line_of(audit.text(one.path), name))
                    for one in (other, first)
                )
                yield Fault(
                    rule=rule,
                    harness=None,
                    path=place.path,
                    line=place.line,
                    message=f"the server {name} {difference} in {audit.show(twin.path)}",
                    fix="give it the same definition in both",
                    causes=(place, twin),
                    edit=(rule.id, owner, Kind.MCP),
                    detail=name,
                )


def _difference(audit: Audit, mine: Definition, theirs: Definition) -> str | None:
    """Word the difference. A local and a remote server of one name are taken to be meant."""
    if (mine.transport is Transport.STDIO) != (theirs.transport is Transport.STDIO):
        return None
    own, other = _start(audit, mine), _start(audit, theirs)
    if own and other and (mine.url or next(iter(own)) == next(iter(other))):
        here = clip(" ".join(own[word] for word in own if word not in other), _QUOTED)
        there = clip(" ".join(other[word] for word in other if word not in own), _QUOTED)
        if here and there:
            return f"has `{here}` here, and `{there}`"
        if here or there:
            return f"has `{here}` here, and not" if here else f"lacks `{there}`, which it has"
    values = _plain_values(audit, mine), _plain_values(audit, theirs)
    keys = (key for key, value in values[0].items() if values[1].get(key, value) != value)
    return next((f"has another {key} here than" for key in keys), None)


def _start(audit: Audit, definition: Definition) -> dict[str, str]:
    """Map the comparable form of each word of its address or command to the form to print."""
    words = {_EITHER_WAY.sub("", word): word for word in definition.without_secrets()}
    return {word: shown for word, shown in words.items() if word and not _is_for_one(audit, word)}


def _plain_values(audit: Audit, definition: Definition) -> dict[str, str]:
    """Give the variables to compare, which leaves out secrets and their placeholders."""
    return {
        key: _EITHER_WAY.sub("", value)
        for key, value in definition.env.items()
        if not (re.search(f"(?i){SECRET_WORD}", key) or _is_for_one(audit, value))
    }


def _is_for_one(audit: Audit, word: str) -> bool:
    return bool(re.search(VARIABLE, word) or patterns_for(audit).agent.search(word.lower()))
