"""Personal files that are nearly where OpenCode looks. No walk of the project finds them."""

from collections.abc import Iterator

from whyload import paths
from whyload.harnesses.opencode import instructions, skills
from whyload.harnesses.opencode.layout import CONFIG_FOLDERS, Layout
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.session import Run

_MEANT_AS_INSTRUCTIONS = ("agents.md", "agent.md", "agents.md.txt", "claude.md")


def reject_personal(run: Run, layout: Layout) -> None:
    folders = dict.fromkeys([layout.user_folder, paths.child(run.env.home, ".opencode")])
    for folder in folders:
        strays = [
            *(_instructions(run, layout, folder) if run.wants(Kind.INSTRUCTION) else ()),
            *(_skills(run, paths.child(folder, "skills")) if run.wants(Kind.SKILL) else ()),
        ]
        for item, problem in strays:
            if not run.ledger.at(item.path):
                run.reject(item, problem)


def _instructions(run: Run, layout: Layout, folder: str) -> Iterator[tuple[Item, Problem]]:
    right = paths.child(layout.extra_folder or layout.user_folder, "AGENTS.md")
    for name in run.tree.listing(folder):
        if name.lower() not in _MEANT_AS_INSTRUCTIONS:
            continue
        path, reason = paths.child(folder, name), f"its personal file is {run.show(right)}"
        code, fact, causes = Code.MISPLACED, instructions.USER_FILE, [Cause(path)]
        if layout.extra_folder:
            reason, fact = f"OPENCODE_CONFIG_DIR is set, so {reason}", CONFIG_FOLDERS
            if run.tree.is_file(right):
                code, causes = Code.SHADOWED, [Cause(right)]
        fix = "move its text there, or list it under `instructions` in opencode.json"
        yield Item(path, Kind.INSTRUCTION), Problem(code, reason, fix, tuple(causes), fact)


def _skills(run: Run, root: str) -> Iterator[tuple[Item, Problem]]:
    for name in run.tree.listing(root):
        path = paths.child(root, name)
        inside = run.tree.listing(path)
        if name.endswith(".md") and (run.tree.text(path) or "").startswith("---"):
            yield _misnamed(run, path, paths.child(root, paths.stem(path)))
        elif "SKILL.md" not in inside:
            for near in (n for n in inside if n.lower() in ("skill.md", "skills.md")):
                yield _misnamed(run, paths.child(path, near), path)


def _misnamed(run: Run, path: str, folder: str) -> tuple[Item, Problem]:
    reason = "only a file named exactly SKILL.md is a skill"
    fix = f"move it to {run.show(folder)}/SKILL.md"
    item = Item(path, Kind.SKILL, paths.name(folder))
    return item, Problem(Code.MISPLACED, reason, fix, (), skills.DISCOVERY)
