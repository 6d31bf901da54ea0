"""The refusals of `install --frozen`, which may write files but never change the lock."""

from collections.abc import Iterable, Mapping

from whyload.errors import Refusal
from whyload.install.migration import Migration
from whyload.packages.lock import FILE_NAME, Lock, render
from whyload.packages.package import Package
from whyload.packages.record import Record

_HINT = "run `whyload install` without --frozen, and commit the lock"


def check_inputs(record: Record, old: Lock, *, needs_mending: bool) -> None:
    """Refuse before anything is fetched if the lock is missing or out of date."""
    if record.lock is None:
        raise Refusal(f"there is no {FILE_NAME}", _HINT)
    if old.inputs != record.inputs:
        if needs_mending:
            raise unmended_merge()
        raise Refusal(f"{FILE_NAME} is out of date with apm.yml or the overrides", _HINT)


def unmended_merge() -> Refusal:
    hint = "run `whyload install` without --frozen, and commit the result"
    return Refusal(f"a merge has left {FILE_NAME} or its files to be mended", hint)


def changed_lock(record: Record, new: Lock, reasons: Iterable[str]) -> Refusal:
    changed = _changed_lines(record.text(record.lock_path) or "", render(new))[:12]
    return Refusal(f"{FILE_NAME} would change", _HINT, details=[*reasons, *changed])


def keeps_apms_pins(migration: Migration | None, closure: Mapping[str, Package]) -> bool:
    """Say whether the first lock only records APM's pins, which is no change."""
    held = migration.held() if migration else None
    pins = {name: p.pin.commit for name, p in closure.items() if p.pin.commit}
    return held is not None and pins == {name: one.commit for name, one in held.items()}


def _changed_lines(old: str, new: str) -> list[str]:
    before, after = ({*text.splitlines(), ""} for text in (old, new))
    gone = [f"- {line}" for line in old.splitlines() if line not in after]
    return gone[:6] + [f"+ {line}" for line in new.splitlines() if line not in before]
