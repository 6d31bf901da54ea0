"""A fleet as tables, which the terminal, the CSV file and the HTML page all draw."""

from typing import NamedTuple

from whyload.fleet.copies import Divergence, Variant
from whyload.fleet.ranking import Fleet
from whyload.fleet.summary import Repository
from whyload.model import Kind
from whyload.wording import series

Value = str | int | None


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: list[list[Value]]


def tables_of(fleet: Fleet, most_names: int) -> list[Table]:
    """Build the tables that have rows. A cell names at most `most_names` repositories."""
    read = [one for one in fleet.repositories if not one.error]
    tables = [
        Table(
            "Repositories, by the tokens of every request",
            ("repository", "tokens", "errors", "warnings", "dearest agent and file"),
            [[r.path, r.cost, r.errors, r.warnings, _dearest(r)] for r in read],
        ),
        Table(
            "The commonest faults",
            ("rule", "repositories", "findings", "meaning"),
            [[f.rule, len(f.repositories), f.findings, f.summary] for f in fleet.faults],
        ),
        Table(
            "Packages whose versions differ",
            ("package", "versions", "repositories"),
            [_differing(one.name, one, most_names) for one in fleet.packages],
        ),
        Table(
            "Copies that differ",
            ("copy", "versions", "repositories"),
            [
                _differing(f"{Kind(one.kind).noun} {one.name}", one, most_names)
                for one in fleet.copies
            ],
        ),
        Table(
            "Not counted, as whyload does not model these agents",
            ("repository", "agents"),
            [[one.path, series(one.unmodelled)] for one in read if one.unmodelled],
        ),
        Table(
            "Not read",
            ("repository", "reason"),
            [[one.path, one.error] for one in fleet.repositories if one.error],
        ),
    ]
    return [table for table in tables if table.rows]


def by_harness(fleet: Fleet) -> Table:
    """Build a table with a row for each repository and a column for each harness."""
    harnesses = fleet.harnesses
    columns = ("path", *harnesses, "errors", "warnings", "largest_file", "faults", "error")
    rows: list[list[Value]] = []
    for one in fleet.repositories:
        counts = (None, None) if one.error else (one.errors, one.warnings)
        costs, faults = map(one.always.get, harnesses), " ".join(one.faults)
        rows.append([one.path, *costs, *counts, one.largest_file, faults, one.error])
    return Table("Each agent's tokens", columns, rows)


def _dearest(repository: Repository) -> str | None:
    return f"{repository.payer}, {repository.largest_file}" if repository.cost else None


def _differing(label: str, divergence: Divergence, most_names: int) -> list[Value]:
    def holders(variant: Variant) -> str:
        names = series(variant.repositories, most=most_names)
        return f"{'one' if variant.path else variant.version} in {names}"

    shown, rest = divergence.variants[:most_names], divergence.variants[most_names:]
    parts = [*map(holders, shown), *([f"{len(rest):,} more"] if rest else [])]
    return [label, len(divergence.variants), "; ".join(parts)]
