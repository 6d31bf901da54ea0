"""Remove the symlinks, import lines and list items that sync wrote for a source that is gone.

One that the record does not list may be the user's, so it stays for `check` to report.
"""

import re
from collections.abc import Container, Iterable, Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.formats.frontmatter import BOM
from whyload.formats.outline import prose_lines
from whyload.formats.settings import dig
from whyload.packages import copies
from whyload.packages.sync_record import Record, Reference, read_record
from whyload.placement.arrivals import Arrivals
from whyload.placement.placing import editing, editor_for, link_to, pruned
from whyload.spec.harness import Harness
from whyload.sync.recording import record_in, save
from whyload.sync.source import Source
from whyload.sync.sources import traces_of
from whyload.tree import Tree


def abandoned_documents(
    workspace: Workspace, sources: Sequence[Source], harnesses: Sequence[Harness]
) -> set[str]:
    """Find the documents that load only through sync, since the user has stopped importing them."""
    tree, root = workspace.tree, workspace.env.root
    referred = {paths.join(root, one.source) for one in read_record(tree, root).references}
    if not (documents := referred.intersection(one.path for one in sources if one.is_document)):
        return documents
    plan = Plan(tree, root)
    remove_dead_references(plan, documents)
    without = workspace.over(plan.overlay())
    for harness, trace in traces_of(without, harnesses):
        documents -= Arrivals(without.tree, harness, trace).files
    return documents


def remove_dead_references(plan: Plan, abandoned: Container[str]) -> None:
    """A reference that the user has changed or removed only leaves the record."""
    tree, root, record = plan.tree, plan.root, record_in(plan)
    present = {one for one in record.references if _is_as_written(tree, root, one)}
    targets = {one: paths.join(root, one.source) for one in present}
    dead = {one for one, to in targets.items() if to in abandoned or not _holds_a_file(tree, to)}
    for reference in sorted(dead, key=repr):
        if reference.kind == "link":
            plan.set(paths.join(root, reference.file), None)
        elif reference.kind == "import":
            with editing(plan, reference.file) as file:
                file.text = _without_line(file.text, reference.text)
        else:
            remove_setting(plan, record, reference.file, reference.keys, item=reference.text)
    save(plan, replace(record, references=frozenset(present - dead)))


def _is_as_written(tree: Tree, root: str, reference: Reference) -> bool:
    path = paths.join(root, reference.file)
    if not paths.is_within(tree.landing_place(path), root):
        return False
    if reference.kind == "import":
        return bool(_numbers_of(tree.text(path) or "", reference.text))
    if reference.kind == "item":
        return reference.text in copies.items_at(tree, path, reference.keys)
    target = link_to(tree, path, paths.join(root, reference.source)).target
    # Without symlinks, git checks one out as a file that holds its target.
    return (tree.raw_target(path) if tree.is_link(path) else tree.text(path)) == target


def _holds_a_file(tree: Tree, path: str) -> bool:
    """An empty folder counts as gone, since a clone does not have it."""
    return any(tree.walk(path)) if tree.is_folder(path) else tree.entry(path) is not None


def _numbers_of(text: str, line: str) -> list[int]:
    return [number for number, one in prose_lines(text.removeprefix(BOM)) if one.rstrip() == line]


def _without_line(text: str, line: str) -> str:
    """Take out the last such line, and the blank line that sync added along with it."""
    body = text.removeprefix(BOM)
    lines, at = re.findall(r"[^\n]*\n|[^\n]+", body), _numbers_of(body, line)[-1] - 1
    del lines[at]
    beside = max(at - 1, 0)
    is_between_texts = 0 < at < len(lines) and lines[at].strip()
    if lines and not lines[beside].strip() and not is_between_texts:
        del lines[beside]
    return text[: len(text) - len(body)] + "".join(lines)


def remove_setting(
    plan: Plan, record: Record, name: str, keys: tuple[str, ...], *, item: object = None
) -> None:
    """Remove a value, or one `item` of it. An emptied table or file goes if sync created it."""
    editor = editor_for(name)
    with editing(plan, name, keep_empty=not record.has_created(name, ())) as file:
        present = dig(editor.load(file.text), *keys)
        index = present.index(item) if item is not None and isinstance(present, list) else None
        text = editor.remove(file.text, keys, index)
        text = pruned(text, name, keys, kept=list(_users_containers(record, name, keys)))
        # A file of hooks may need a `version`, which sync wrote with the first hook.
        is_bare = editor.load(text).keys() <= {"version"} and not re.search(r"#|//|/\*", text)
        file.text = "" if is_bare and record.has_created(name, ()) else text


def _users_containers(
    record: Record, name: str, keys: tuple[str, ...]
) -> Iterable[tuple[str, ...]]:
    prefixes = (keys[:depth] for depth in range(1, len(keys) + 1))
    return (one for one in prefixes if not record.has_created(name, one))
