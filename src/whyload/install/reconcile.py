"""Bring the project from what the lock owns to what is wanted, touching only our own bytes."""

from msgspec.structs import replace

from whyload import paths
from whyload.changes import Content, Plan
from whyload.formats import blocks
from whyload.install.settings import SettingsEditor
from whyload.install.verdicts import Verdicts
from whyload.install.wanted import Wanted
from whyload.layout.placing import editing, editor_for
from whyload.packages.lock import BLOCK_NAME, Lock, Spot, hash_of
from whyload.tree import Link


def hash_of_content(content: Content) -> str | None:
    if isinstance(content, Link):
        return hash_of(f"link to {content.target}".encode(errors="replace"))
    return None if content is None else hash_of(content)


def reconcile(plan: Plan, old: Lock, wanted: Wanted, verdicts: Verdicts) -> Lock:
    """Fills `plan`, and gives `old` with its record of ownership brought up to date."""
    files = _files(plan, old, wanted, verdicts)
    spots = {*old.blocks, *wanted.blocks}
    for spot in sorted(spots, key=lambda spot: (spot in wanted.blocks, spot.file)):
        _block(plan, spot, wanted.blocks.get(spot), old, verdicts)
    settings = SettingsEditor(plan, old, verdicts)
    settings.reconcile(list(wanted.settings.values()))
    empty = {s for s in wanted.blocks if _was_empty(plan, s, old)}
    return replace(
        old,
        files=files,
        blocks=tuple(wanted.blocks),
        settings=tuple(settings.owned),
        kept=tuple({*settings.kept, *(Spot(file=spot.file) for spot in empty)}),
    )


def _was_empty(plan: Plan, spot: Spot, old: Lock) -> bool:
    return (
        Spot(file=spot.file) in old.kept or plan.before.get(paths.join(plan.root, spot.file)) == b""
    )


def _files(plan: Plan, old: Lock, wanted: Wanted, verdicts: Verdicts) -> dict[str, dict[str, str]]:
    recorded = {name: digest for _, name, digest in old.owned_files()}
    on_disk = {
        n: hash_of_content(plan.current(paths.join(plan.root, n)))
        for n in recorded.keys() | wanted.files.keys()
    }
    new = {name: hash_of(data) for name, (_, data) in wanted.files.items()}
    # A package that is there whole, byte for byte, is an install whose lock was lost.
    partial = {owner for name, (owner, _) in wanted.files.items() if on_disk[name] != new[name]}
    verdicts.adopted = {owner for owner, _ in wanted.files.values()} - partial - old.files.keys()
    owned: dict[str, dict[str, str]] = {}
    for name in sorted(on_disk):
        owner, data = wanted.files.get(name, ("", None))
        now, was, path = on_disk[name], recorded.get(name), paths.join(plan.root, name)
        if now != new.get(name):
            if now in (None, was) or verdicts.may_replace(
                path, name, is_ours=was is not None, is_stale=was != new.get(name)
            ):
                plan.set(path, data)
        elif was is None and owner not in verdicts.adopted:
            continue  # the user's own copy stays theirs
        if data is not None:
            owned.setdefault(owner, {})[name] = new[name]
    return owned


def _block(plan: Plan, spot: Spot, texts: list[str] | None, old: Lock, verdicts: Verdicts) -> None:
    path = paths.join(plan.root, spot.file)
    content = "\n\n".join(text.strip("\n") for text in texts or ())
    if texts is None and not plan.tree.is_file(path):
        return
    with editing(plan, spot.file, keep_empty=Spot(file=spot.file) in old.kept) as file:
        editor = editor_for(spot.file)
        host = str(editor.load(file.text).get(spot.keys[0], "")) if spot.keys else file.text
        found = blocks.find(host, BLOCK_NAME)
        if found and found.is_edited:
            is_stale = texts is None or not found.was_written_from(content, BLOCK_NAME)
            what = f"the managed block in {spot.file}"
            if not verdicts.may_replace(path, what, is_ours=True, is_stale=is_stale):
                return
        changed = (
            blocks.with_block(host, BLOCK_NAME, content)
            if texts
            else blocks.without_block(host, BLOCK_NAME)
        )
        if not spot.keys:
            file.text = changed
        elif changed != host:
            file.text = (
                editor.put(file.text, spot.keys, changed)
                if changed
                else editor.remove(file.text, spot.keys)
            )
