"""Our keys and list items in settings files that people also edit."""

from typing import Any

from whyload import paths
from whyload.edits import Plan
from whyload.formats.settings import dig, table_at
from whyload.install.verdicts import Verdicts
from whyload.packages.lock import Lock, OwnedSetting, Spot, hash_of_value
from whyload.placement.placing import as_list, editing, editor_for, pruned, with_setting
from whyload.spec.forms import Setting

_LIKENESS = 0.6


class SettingsEditor:
    def __init__(self, plan: Plan, old: Lock, verdicts: Verdicts) -> None:
        self._plan, self._old, self._verdicts = plan, old, verdicts
        self._recorded = {_identity(row): row for row in old.settings}
        self.owned: list[OwnedSetting] = []
        self.kept: set[Spot] = set()

    def reconcile(self, wanted: list[tuple[str, Setting]]) -> None:
        rows = [(_row(owner, setting), setting) for owner, setting in wanted]
        for row, setting in rows:
            self._write(row, setting)
        staying = {_identity(row) for row, _ in rows}
        for row in reversed(self._old.settings):
            if _identity(row) not in staying and self._plan.tree.is_file(self._path(row)):
                self._remove(row)
        files = {row.file for row in self.owned}
        self.kept |= {spot for spot in self._old.kept if spot.file in files}

    def _path(self, row: OwnedSetting) -> str:
        return paths.join(self._plan.root, row.file)

    def _write(self, row: OwnedSetting, setting: Setting) -> None:
        was = self._recorded.get(_identity(row))
        existed = self._plan.current(self._path(row)) is not None
        with editing(self._plan, row.file) as file:
            table = editor_for(row.file).load(file.text)
            present = dig(table, *row.keys)
            if row.hash in map(hash_of_value, as_list(present) if row.item else [present]):
                if was or row.owner in self._verdicts.adopted:
                    self.owned.append(row)
                return
            self.owned.append(row)
            if row.item:
                edited = self._edited_item(setting.value, as_list(present)) if was else None
                if edited is not None:
                    if not self._may_replace(row, is_ours=True, is_stale=False):
                        return
                    file.text = editor_for(row.file).remove(file.text, row.keys, edited)
            elif not self._may_overwrite(row, was, present):
                return
            above = (row.keys[:depth] for depth in range(not existed, len(row.keys) + 1))
            self.kept |= {Spot(file=row.file, keys=k) for k in above if dig(table, *k) in ({}, [])}
            file.text = with_setting(file.text, setting)

    def _edited_item(self, ours: Any, items: list[object]) -> int | None:
        """Find our hook after an edit. Items have no names, so it is found by likeness."""
        from difflib import SequenceMatcher

        recorded, command = {row.hash for row in self._old.settings}, _commands(ours)
        for index, item in enumerate(items if command else ()):
            likeness = SequenceMatcher(None, command, _commands(item), autojunk=False).ratio()
            if hash_of_value(item) not in recorded and likeness >= _LIKENESS:
                return index
        return None

    def _may_overwrite(self, row: OwnedSetting, was: OwnedSetting | None, present: object) -> bool:
        if present is None or (was and was.hash == hash_of_value(present)):
            return True
        return self._may_replace(row, is_ours=bool(was), is_stale=not was or was.hash != row.hash)

    def _may_replace(self, row: OwnedSetting, *, is_ours: bool, is_stale: bool) -> bool:
        what = f"{'.'.join(row.keys)} in {row.file}"
        return self._verdicts.may_replace(self._path(row), what, is_ours=is_ours, is_stale=is_stale)

    def _remove(self, row: OwnedSetting) -> None:
        editor, is_kept = editor_for(row.file), Spot(file=row.file) in self._old.kept
        with editing(self._plan, row.file, keep_empty=is_kept) as file:
            present = dig(editor.load(file.text), *row.keys)
            hashes = [hash_of_value(item) for item in as_list(present)]
            if row.item and isinstance(present, list):
                if row.hash not in hashes:
                    self._note_if_edited(row, present)
                    return
                file.text = editor.remove(file.text, row.keys, hashes.index(row.hash))
            elif self._may_delete(row, present):
                file.text = editor.remove(file.text, row.keys)
            else:
                return
            found_empty = {spot.keys for spot in self._old.kept if spot.file == row.file}
            file.text = pruned(file.text, row.file, row.keys, found_empty)
            if not is_kept and file.text.strip() in ("", "{}"):
                file.text = ""

    def _may_delete(self, row: OwnedSetting, present: object) -> bool:
        if hash_of_value(present) == row.hash:
            return True
        is_edited = present is not None and not row.item
        return is_edited and self._may_replace(row, is_ours=True, is_stale=True)

    def _note_if_edited(self, row: OwnedSetting, items: list[object]) -> None:
        """The lock has only a hash, so an edited hook looks like a deleted one and a new one."""
        ours = {other.hash for other in (*self._old.settings, *self.owned)}
        if any(hash_of_value(item) not in ours for item in items):
            self._verdicts.orphans.append(f"{'.'.join(row.keys)} in {row.file}")


def _commands(item: object) -> str:
    """What a hook runs, in any harness's shape."""
    hook = table_at(item)
    inner = map(_commands, as_list(hook.get("hooks")))
    return str(hook.get("command") or hook.get("bash") or " ".join(inner))


def _row(owner: str, setting: Setting) -> OwnedSetting:
    digest = hash_of_value(setting.value)
    return OwnedSetting(
        owner=owner, file=setting.file, keys=setting.keys, item=setting.is_item, hash=digest
    )


def _identity(row: OwnedSetting) -> object:
    return row.file, row.keys, row.item and row.hash
