"""Whether the user has agreed to a package's code: now, in the lock, or under APM."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

from whyload.install.migration import Migration
from whyload.packages.lock import Lock
from whyload.packages.package import Package

# Takes a package and the code that it would run, in words.
Ask = Callable[[str, list[str]], bool]


@dataclass(frozen=True)
class Approvals:
    closure: Mapping[str, Package]
    named: Set[str]  # the packages given to --allow
    allows_all: bool
    old: Lock
    migration: Migration | None
    ask: Ask
    present: Mapping[tuple[str, str], Sequence[str]]  # by package and skill, its adopted files

    def recorded(self, name: str) -> list[str]:
        """The hashes of what the lock says that the user has agreed to."""
        locked = self.old.packages.get(name)
        return (locked.allowed or "").split() if locked else []

    def is_flagged(self, name: str) -> bool:
        return self.allows_all or name in self.named

    def has_run_under_apm(self, name: str) -> bool:
        """Say whether APM had installed the package's hooks and servers at this very commit."""
        package = self.closure[name]
        servers = [str(server.get("name")) for server in package.manifest.servers]
        return bool(self.migration and self.migration.has_run(name, package.pin.commit, servers))
