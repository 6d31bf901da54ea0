"""Say in a few words what a sync does to each file."""

from collections.abc import Iterator

from whyload import paths
from whyload.packages.copies import Copy
from whyload.packages.sync_record import RECORD
from whyload.runs.naming import is_skill_file
from whyload.sync.planner import Sync
from whyload.tree import Link
from whyload.wording import series


def summaries(sync: Sync) -> Iterator[tuple[str, str]]:
    """Yield each changed file with its summary. A skill's SKILL.md stands for its folder."""
    plan, show = sync.plan, sync.before.workspace.env.display
    skills = {
        paths.parent(c.path)
        for c in (*sync.before.copies, *sync.after.copies)
        if is_skill_file(c.path)
    }
    for path, content in sorted(plan.after.items()):
        if not is_skill_file(path) and not skills.isdisjoint(paths.upward(path)[1:]):
            continue
        if isinstance(content, Link):
            yield show(path), f"symlink to {content.target}"
        elif show(path) == RECORD:
            yield RECORD, "lists what sync wrote; commit it too" if content else "removed"
        elif isinstance(plan.before[path], Link) and content is None:
            yield show(path), "symlink removed"
        else:
            words = [*_references(sync, show(path)), *_copies(sync, path)]
            yield show(path), "; ".join(words) or "no longer names a source that is gone"


def _references(sync: Sync, name: str) -> Iterator[str]:
    forms = [step.form for step in sync.steps if not step.source.keys]
    blocks = (block for form in forms for block in form.blocks if block.file == name)
    if imported := [block.text[1:] for block in blocks if block.text.startswith("@")]:
        yield f"imports {series(imported, most=3)}"
    added: dict[str, list[str]] = {}
    for setting in (one for form in forms for one in form.settings if one.file == name):
        if isinstance(setting.value, int):
            yield f"{'.'.join(setting.keys)} is {setting.value}"
        else:
            added.setdefault(".".join(setting.keys), []).append(setting.value)
    for key, values in added.items():
        yield f"{key} has {series(dict.fromkeys(values), most=3)}"


def _copies(sync: Sync, path: str) -> Iterator[str]:
    here = [[c for c in one.copies if c.path == path] for one in (sync.before, sync.after)]
    for noun, wanted in (("copy of", False), ("pointer to", True)):
        old, new = (_versions(sync, [c for c in some if c.is_pointer is wanted]) for some in here)
        groups = {
            noun: [label for label in new if label not in old],
            f"renewed {noun}": [label for label in new if old.get(label, new[label]) != new[label]],
            f"removed {noun}": [label for label in old if label not in new],
        }
        yield from (f"{words} {series(some, most=3)}" for words, some in groups.items() if some)


def _versions(sync: Sync, found: list[Copy]) -> dict[str, object]:
    """Map each copy's label to a value that changes when the copy is renewed."""
    return {_label(sync, c): c.entry or (c.marker and c.marker.source_digest) for c in found}


def _label(sync: Sync, copy: Copy) -> str:
    if entry := copy.entry:
        return f"the {entry.source_keys[-1]} {'hook' if entry.is_item else 'server'}"
    return sync.before.workspace.env.display(copy.source)
