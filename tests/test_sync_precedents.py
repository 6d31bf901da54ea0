"""Sources of one shape share a search, and each still gets what suits it."""

import needs
from helpers import repository
from syncing import FIVE, holders, links, sync, times

from whyload.engine.workspace import Workspace


def guides(count):
    return {f"p{n}/GEMINI.md": f"Package {n} keeps its own rules.\n" for n in range(count)}


def test_the_cost_of_one_more_guide_is_small_and_does_not_grow(tmp_path, monkeypatch):
    work, trace = [], Workspace.trace

    def counted(workspace, harness, scenario, candidates=(), **options):
        work[-1] += 1 + len(candidates)
        return trace(workspace, harness, scenario, candidates, **options)

    monkeypatch.setattr(Workspace, "trace", counted)
    for count in (2, 6, 10):
        work.append(0)
        root = repository(tmp_path / str(count), guides(count))
        sync(root, "--harness", "claude,gemini", "--no-links")
    assert work[2] - work[1] <= work[1] - work[0] < 2 * work[0]
    assert times(root, "claude", "Package 9", "p9/a.py") == 1


def test_an_odd_source_neither_follows_a_precedent_nor_sets_one(tmp_path):
    needs.symlinks()
    plain = "---\ndescription: Reviews NAME.\n---\nBe stern with NAME.\n"
    odd = plain.replace("description:", "allowed-tools: Read\ndescription:")
    pages = {"a": odd, "b": plain, "c": odd, "d": plain}
    files = {f".claude/commands/{n}.md": page.replace("NAME", n) for n, page in pages.items()}
    root = repository(tmp_path, files)
    sync(root, "--harness", "claude,opencode")
    assert links(root) == [".opencode/commands/b.md", ".opencode/commands/d.md"]
    assert ".opencode/commands/c.md" in holders(root, "stern with c")


def test_a_precedent_that_would_double_a_text_is_not_followed(tmp_path):
    files = {f"p{n}/CLAUDE.md": f"Package {n} keeps its own rules.\n" for n in range(2)}
    files |= {"p1/AGENTS.md": "The second package has more to say.\n", "p1/a": "", "p0/a": ""}
    root = repository(tmp_path, files)
    sync(root)
    for harness in set(FIVE) - {"codex"}:
        assert [times(root, harness, f"Package {n}", f"p{n}/a") for n in range(2)] == [1, 1]
