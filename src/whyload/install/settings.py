"""Our keys and list items in settings files that people also edit."""

from typing import Any

from whyload import paths
from whyload.changes import Plan
from whyload.formats.settings import dig
from whyload.install.verdicts import Verdicts
from whyload.layout.placing import as_list, editing, editor_for, with_setting
from whyload.packages.lock import Lock, OwnedSetting, Spot, hash_of_value
from whyload.session.forms import Setting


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
            is_free = row.item or present is None or (was and was.hash == hash_of_value(present))
            if is_free or self._may_replace(
                row, is_ours=bool(was), is_stale=not was or was.hash != row.hash
            ):
                above = (row.keys[:depth] for depth in range(not existed, len(row.keys) + 1))
                self.kept |= {
                    Spot(file=row.file, keys=k) for k in above if dig(table, *k) in ({}, [])
                }
                file.text = with_setting(file.text, setting)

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
                    return  # gone, or edited and so the user's now
                file.text = editor.remove(file.text, row.keys, hashes.index(row.hash))
            elif hash_of_value(present) == row.hash or (
                present is not None
                and not row.item
                and self._may_replace(row, is_ours=True, is_stale=True)
            ):
                file.text = editor.remove(file.text, row.keys)
            else:
                return
            file.text = self._pruned(file.text, row, editor)
            if not is_kept and file.text.strip() in ("", "{}"):
                file.text = ""

    def _pruned(self, text: str, row: OwnedSetting, editor: Any) -> str:
        """Without the tables and lists that our going has emptied, unless we found them empty."""
        for depth in range(len(row.keys), 0, -1):
            keys = row.keys[:depth]
            if (
                dig(editor.load(text), *keys) in ({}, [])
                and Spot(file=row.file, keys=keys) not in self._old.kept
            ):
                text = editor.remove(text, keys)
        return text


def _row(owner: str, setting: Setting) -> OwnedSetting:
    digest = hash_of_value(setting.value)
    return OwnedSetting(
        owner=owner, file=setting.file, keys=setting.keys, item=setting.is_item, hash=digest
    )


def _identity(row: OwnedSetting) -> object:
    return row.file, row.keys, row.item and row.hash
