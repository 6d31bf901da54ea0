"""Rewrite the generated parts of the README and docs/: shown outputs, rules and harness facts.

A `console` block after `<!-- run -->` is run on examples/shop. The text between
`<!-- generated: NAME -->` and `<!-- end -->` comes from the function of that name.
"""

import re
import shlex
from collections import defaultdict
from pathlib import Path
from typing import Any
from unittest import mock

from click.testing import CliRunner

from whyload import Link, MemoryTree
from whyload.checks.check import audit_of, check
from whyload.checks.findings import Rule
from whyload.checks.rules import RULES
from whyload.cli.group import whyload
from whyload.harnesses import all_built_in
from whyload.mechanisms.base import Row
from whyload.model import Basis, Fact
from whyload.probe import suite
from whyload.spec.harness import Harness
from whyload.spec.versions import in_order

ROOT = Path(__file__).resolve().parents[1]
_RUN = re.compile(r"(<!-- run -->\n```console\n)\$ whyload(.*)\n(?s:.*?)^```$", re.MULTILINE)
_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
_LONGEST_EXAMPLE = 400


def pages() -> list[Path]:
    return [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def rebuilt(text: str) -> str:
    text = _RUN.sub(lambda m: f"{m[1]}$ whyload{m[2]}\n{output_of(shlex.split(m[2]))}```", text)
    return _GENERATED.sub(lambda m: f"{m[1]}{GENERATORS[m[2]]()}\n{m[3]}", text)


def output_of(arguments: list[str]) -> str:
    """In memory, at a fixed path, since harnesses put absolute paths in their requests."""
    shop = ROOT / "examples" / "shop"
    files = sorted(path for path in shop.rglob("*") if path.is_file())
    placed = {f"/shop/{path.relative_to(shop).as_posix()}": path.read_bytes() for path in files}
    tree = MemoryTree(placed, ["/shop/.git", "/home"])
    variables = {"HOME": "/home", "WHYLOAD_SYSTEM_ROOT": "/system", "COLUMNS": "96"}
    with (
        mock.patch("whyload.engine.opening.DiskTree", return_value=tree),
        mock.patch("whyload.cli.check._check_through_store", _check_directly),
        mock.patch("whyload.engine.opening.cache_folder", return_value=None),
        mock.patch.dict("os.environ", variables, clear=True),
    ):
        result = CliRunner().invoke(whyload, [*arguments, "-C", "/shop"], catch_exceptions=False)
    if result.exit_code > 1:
        raise RuntimeError(f"`whyload {shlex.join(arguments)}` failed: {result.output}")
    return result.output


def _check_directly(
    common: Any, open_on: Any, _preset: object, focus: Any
) -> tuple[object, object]:
    """The store reads the disk, and the example is in memory."""
    workspace = open_on(None)
    return workspace, check(audit_of(workspace, common.harnesses, common.model), focus=focus)


def rules() -> str:
    index = [f"| [{r.id}](#{r.id}) | {r.severity} | {r.summary} |" for r in RULES.values()]
    table = ["| rule | at most | what it means |", "| --- | --- | --- |", *index]
    return "\n\n".join(["\n".join(table), *map(_rule, RULES.values())])


def _rule(rule: Rule) -> str:
    def cell(files: object, name: str, absent: str) -> str:
        assert isinstance(files, dict)
        return _content(files[name]) if name in files else absent

    names = dict.fromkeys([*rule.failing, *rule.passing])
    rows = [
        f"| `{name}` | {cell(rule.failing, name, 'absent')} "
        f"| {cell(rule.passing, name, 'the same')} |"
        for name in names
    ]
    table = "\n".join(["| file | fails | passes |", "| --- | --- | --- |", *rows])
    return f"## {rule.id}\n\n{rule.summary} {rule.details}\n\n{table}"


def _content(content: object) -> str:
    if isinstance(content, Link):
        return f"a symlink to `{content.target}`"
    if not isinstance(content, str) or not content:
        return "absent" if content is None else "empty"
    if len(content) > _LONGEST_EXAMPLE:
        return f"{len(content.splitlines()):,} lines"
    escaped = content.encode("unicode_escape").decode().replace("|", "\\|")
    return f"`{escaped}`"


def harnesses() -> str:
    rows = [[f"`{h.id}`", h.name, h.basis, ", ".join(h.facts.recorded)] for h in all_built_in()]
    return _table(["id", "agent", "basis", "versions"], rows)


def older() -> str:
    rows = []
    for harness in (one for one in all_built_in() if one.facts.recorded[1:]):
        history = suite.history_of(harness.id, suite.bundled(harness.id))
        for version in (one for one in harness.facts.recorded[1:] if one in history.older):
            known, doubts = history.older[version], harness.facts.doubts.get(version, "")
            counts = len(known.sent), len(known.unmodelled)
            rows.append([harness.id, version, *map(str, counts), doubts])
    return _table(["agent", "version", "cases run", "not modelled", "in doubt"], rows)


def changes() -> str:
    rows = []
    for harness in (one for one in all_built_in() if one.facts.changes):
        history = suite.history_of(harness.id, suite.bundled(harness.id))
        for change in sorted(harness.facts.changes, key=lambda one: in_order(one.version)):
            cases = (name for name in change.fact.evidence if name in history.cases)
            runs = (version for name in cases for version, _ in history.of_case(name))
            before = next((one for one in runs if in_order(one) < in_order(change.version)), "")
            rows.append([harness.id, change.version, before, _escaped(change.fact.text)])
    return _table(["agent", "from", "not yet in", "change"], rows)


def values() -> str:
    """Give a table for each topic, with a row for each value that some harness declares."""
    cells: defaultdict[str, defaultdict[str, dict[str, str]]] = defaultdict(
        lambda: defaultdict(dict)
    )
    for harness in all_built_in():
        for row in harness.rows():
            topic, _, label = row.label.partition(": ")
            cells[topic][label][harness.id] = _cell(harness, row)
    sections = []
    for topic, rows in cells.items():
        ids = [h.id for h in all_built_in() if any(h.id in row for row in rows.values())]
        body = [[label, *(row.get(one, "") for one in ids)] for label, row in rows.items()]
        sections.append(f"## {topic.capitalize()}\n\n{_table(['', *ids], body)}")
    return "\n\n".join(sections)


def _cell(harness: Harness, row: Row) -> str:
    is_observed = row.fact and row.fact.basis is Basis.OBSERVED
    mark = "" if is_observed or harness.basis is not Basis.OBSERVED else " \\*"
    return _escaped(row.value).replace("`, `", "`<br>`").replace("; ", "<br>") + mark


def evidence() -> str:
    by_topic: defaultdict[str, list[list[str]]] = defaultdict(list)
    for harness in all_built_in():
        for fact in sorted(harness.facts.all, key=lambda fact: fact.text):
            row = [harness.id, _escaped(fact.text).replace("<", "&lt;"), _source(harness, fact)]
            by_topic[fact.topic[0].upper() + fact.topic[1:]].append(row)
    return "\n\n".join(
        f"## {topic}\n\n{_table(['agent', 'fact', 'evidence'], rows)}"
        for topic, rows in sorted(by_topic.items())
    )


def _source(harness: Harness, fact: Fact) -> str:
    case = f"tests/cases/{harness.id}/{''.join(fact.evidence[:1])}.json"
    if fact.basis is Basis.OBSERVED and (ROOT / case).is_file():
        return f"[observed](../{case})"
    return _escaped(": ".join([fact.basis, *fact.evidence[:1]]))


def _escaped(text: str) -> str:
    return text.replace("|", "\\|")


def _table(head: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *rows])


GENERATORS = {one.__name__: one for one in (rules, harnesses, older, changes, values, evidence)}

if __name__ == "__main__":
    for page in pages():
        page.write_text(rebuilt(page.read_text("utf-8")), "utf-8", newline="\n")
