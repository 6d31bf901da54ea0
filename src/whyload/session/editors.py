"""What the agents inside editors share: files come into context by being attached or open."""

from collections.abc import Iterator
from typing import Generic, TypeVar

from msgspec.structs import replace

from whyload.formats.settings import parse_lenient_json, table_at
from whyload.model import Cause, Code, Fact, Item, Kind, Problem, Scope, Tier
from whyload.session.ledger import silenced
from whyload.session.run import Run
from whyload.wording import series

Page = TypeVar("Page")


def in_context(run: Run, path: str) -> str:
    """The trigger of what a step's file brings."""
    return f"with {run.show(path)} in context (attached or open)"


class Waiting(Generic[Page]):
    """The rules or skills that wait for a matching file to be in context."""

    def __init__(self, run: Run, fact: Fact, meanwhile: str = "") -> None:
        """`meanwhile` ends each reason, with what the model sees until then."""
        self._run, self._fact, self._meanwhile = run, fact, meanwhile
        self._pages: dict[Item, tuple[Page, Scope]] = {}

    def add(self, item: Item, page: Page, body: str, scope: Scope) -> None:
        self._pages[item] = page, scope
        patterns = series(scope.patterns, "or", most=4)
        reason = f"it waits for a file that matches {patterns} to be in context{self._meanwhile}"
        fix = "attach or open such a file, or change its patterns"
        problem = Problem(Code.WAITING, reason, fix, (Cause(item.path, scope.line),), self._fact)
        waiting = replace(silenced(item, problem), tier=Tier.SCOPED, text=body, scope=scope)
        self._run.ledger.record(waiting)

    def take(self, path: str) -> Iterator[tuple[Item, Page, Scope]]:
        """Those that `path` matches, which then wait no longer."""
        for item, (page, scope) in list(self._pages.items()):
            if scope.matches(path):
                del self._pages[item]
                yield item, page, scope


class Names:
    """The first file to claim a name keeps it."""

    def __init__(self, run: Run, fact: Fact) -> None:
        self._run, self._fact = run, fact
        self._owners: dict[str | None, Item] = {}

    def claim(self, item: Item) -> bool:
        """A later file is merged if it is a copy of the first, and else rejected."""
        run, first = self._run, self._owners.setdefault(item.name, item)
        if first is item:
            return True
        if run.tree.text(first.path) == run.tree.text(item.path):
            run.merge(item, first.path, self._fact)
        else:
            reason, fix = (
                f"{run.show(first.path)} has the same name, and wins",
                "rename one of them",
            )
            run.reject(item, Problem(Code.SHADOWED, reason, fix, (Cause(first.path),), self._fact))
        return False


class Subagents:
    """The agents on offer. All that is documented of a child's first request is its body."""

    def __init__(self, run: Run, fact: Fact) -> None:
        self._run, self._fact = run, fact
        self._bodies: dict[str | None, tuple[Item, str]] = {}

    def offer(self, item: Item, entry: str, body: str) -> None:
        self._bodies[item.name] = item, body
        self._run.offer(item, entry, body, self._fact, tier=Tier.INVOKED)

    def start(self, name: str) -> None:
        if name not in self._bodies:
            self._run.refuse_step(f"it has no agent named {name}")
            return
        with self._run.child():
            self._run.send(*self._bodies[name], Tier.INVOKED, self._fact)


def declare_servers(run: Run, path: str, key: str, foreign_key: str, fact: Fact) -> None:
    """The MCP servers under `key` in an mcp.json. Other editors put theirs under `foreign_key`."""
    table = run.read_settings(path, parse_lenient_json, fact) or {}
    if foreign_key in table and key not in table:
        reason = f"`{foreign_key}` is another vendor's key, so none of these servers starts"
        run.notice(path, None, Problem(Code.UNKNOWN_KEY, reason, f"use `{key}`", (), fact))
    for name, server in table_at(table, key).items():
        if isinstance(server, dict) and (server.get("command") or server.get("url")):
            run.mcp_server(path, name, fact)
        else:
            reason = f"the server {name} has no command or url"
            problem = Problem(Code.BAD_CONFIG, reason, "give it one", (), fact)
            run.reject(Item(path, Kind.MCP, name), problem)
            run.notice(path, run.place(path, name).line, problem)
