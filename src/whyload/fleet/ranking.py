"""Rank the checkouts, and find what they have in common and where they differ."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from whyload.checks.rules import RULES
from whyload.fleet.copies import Copies, Divergence, Variant, commonest_first
from whyload.fleet.summary import Repository, Summary
from whyload.wording import plural


class CommonFault(Struct, frozen=True):
    rule: str
    summary: str
    findings: int
    repositories: list[str]


class Fleet(Struct, frozen=True, kw_only=True):
    repositories: list[Repository]  # the dearest first, and last those that cannot be read
    faults: list[CommonFault]  # first those of the most repositories
    packages: list[Divergence]
    copies: list[Divergence]

    @property
    def harnesses(self) -> list[str]:
        return list(dict.fromkeys(name for one in self.repositories for name in one.always))

    @property
    def headline(self) -> str:
        read = [one for one in self.repositories if not one.error]
        if not read:
            return "No repository could be read."
        top, failing = read[0], sum(bool(one.errors) for one in read)
        verdict = f"`whyload check` fails in {failing:,} of {_repositories(len(read))}."
        if not failing:
            verdict = "`whyload check` finds no error."
        if unread := len(self.repositories) - len(read):
            verdict += f" {_repositories(unread)} could not be read."
        if not top.cost:
            return f"No agent that whyload models loads anything on every request. {verdict}"
        return (
            f"{top.path} costs most: {top.payer} loads {plural(top.cost, 'token')} on every "
            f"request there, and the largest part is {top.largest_file}. {verdict}"
        )


def fleet_of(summaries: Iterable[Summary]) -> Fleet:
    repositories, copies = [], Copies()
    for repository, its_copies in summaries:
        repositories.append(repository)
        copies.add(repository.path, its_copies)
    repositories.sort(key=lambda r: (bool(r.error), -r.cost, -r.errors, -r.warnings, r.path))
    return Fleet(
        repositories=repositories,
        faults=_common_faults(repositories),
        packages=_widest_first(_packages_that_differ(repositories)),
        copies=_widest_first(copies.divergences()),
    )


def _repositories(count: int) -> str:
    return "1 repository" if count == 1 else f"{count:,} repositories"


def _common_faults(repositories: list[Repository]) -> list[CommonFault]:
    totals = sum((Counter(one.faults) for one in repositories), Counter[str]())
    faults = (
        CommonFault(
            rule, RULES[rule].summary, count, [r.path for r in repositories if rule in r.faults]
        )
        for rule, count in totals.items()
    )
    return sorted(faults, key=lambda one: (-len(one.repositories), -one.findings, one.rule))


def _packages_that_differ(repositories: list[Repository]) -> Iterator[Divergence]:
    users: defaultdict[str, dict[str, list[str]]] = defaultdict(dict)  # by package and version
    for repository in sorted(repositories, key=lambda one: one.path):
        for package, version in repository.packages.items():
            users[package].setdefault(version, []).append(repository.path)
    for package, by_version in users.items():
        if len(by_version) > 1:
            variants = (Variant(version, names) for version, names in by_version.items())
            yield Divergence("package", package, commonest_first(variants))


def _widest_first(found: Iterable[Divergence]) -> list[Divergence]:
    return sorted(
        found, key=lambda one: (-sum(len(v.repositories) for v in one.variants), one.name, one.kind)
    )
