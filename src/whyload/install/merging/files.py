"""Decide which installed files are ours after a merge, and with which hash."""

from collections.abc import Sequence
from typing import NamedTuple

from whyload import paths
from whyload.edits.plan import Content, content_at
from whyload.formats.conflicts import both_sides, find_conflicts
from whyload.install.merging.evidence import real_conflicts, sound_sides, users_conflict
from whyload.install.merging.locks import Side
from whyload.install.merging.pins import Pins
from whyload.install.merging.sides import Merge, lines_in
from whyload.install.place import Place
from whyload.install.reconcile import hash_of_content
from whyload.packages.lock import Lock, hash_of


class _Claim(NamedTuple):
    owner: str
    digest: str
    side: Side


class OwnedFiles:
    def __init__(self, place: Place, merges: Sequence[Merge], pins: Pins, *, force: bool) -> None:
        self._place, self._merges, self._pins, self._force = place, merges, pins, force
        self._digests: set[str] = set()  # of every file that a side installed

    def rows(self, sides: Sequence[Side], on_disk: Lock | None) -> dict[str, dict[str, str]]:
        """Record the hash that a file has now if it is ours, so that it counts as unedited."""
        claims: dict[str, list[_Claim]] = {}
        for side in sides:
            for owner, name, digest in side.lock.owned_files():
                claims.setdefault(name, []).append(_Claim(owner, digest, side))
        claims |= self._links_set_aside(claims)
        self._digests = {claim.digest for some in claims.values() for claim in some}
        contents = {name: self._content(name) for name in claims}
        doubtful = [n for n in claims if not _all_agree(claims[n], len(sides), contents[n])]
        for merge in self._merges:
            merge.prefetch(doubtful)
        files: dict[str, dict[str, str]] = {}
        for name, content in contents.items():
            recorded = next((c for c in claims[name] if c.side.lock is on_disk), None)
            if row := self._row(name, content, claims[name], recorded):
                files.setdefault(row.owner, {})[name] = row.digest
        return files

    def _links_set_aside(self, claims: dict[str, list[_Claim]]) -> dict[str, list[_Claim]]:
        """Where one side has a skill's link and the other its folder, git renames the link."""
        disk, base, found = self._place.disk, self._place.base, {}
        for name in (name for name in claims if disk.is_folder(paths.join(base, name))):
            for other in disk.listing(paths.parent(paths.join(base, name))):
                if other.startswith(f"{paths.name(name)}~"):
                    found[f"{paths.parent(name)}/{other}"] = claims[name]
        return found

    def _content(self, name: str) -> Content:
        disk = self._place.disk
        return content_at(disk, disk.landing_place(paths.join(self._place.base, name)))

    def _row(
        self, name: str, content: Content, claims: list[_Claim], recorded: _Claim | None
    ) -> _Claim | None:
        now = hash_of_content(content) or ""
        if content is None or (recorded and recorded.digest == now):
            return recorded
        if not recorded:
            claims = [claim for claim in claims if not _was_taken_over(name, claim)]
        claims = sorted(claims, key=lambda c: not self._pins.is_current(c.side, c.owner))
        if not claims:
            return None
        text = content.decode("utf-8", "surrogateescape") if isinstance(content, bytes) else ""
        if any(claim.digest == now for claim in claims) or self._is_mix(name, text, claims):
            return claims[0]._replace(digest=now)
        if not self._force and (conflicts := real_conflicts(name, text, self._merges)):
            raise users_conflict(name, conflicts[0].line, ". --force replaces it, and keeps a copy")
        # The file was edited by hand. It is the user's unless a package that stays installs it.
        return claims[0] if self._pins.is_current(claims[0].side, claims[0].owner) else recorded

    def _is_mix(self, name: str, text: str, claims: list[_Claim]) -> bool:
        """Say whether git made this text out of versions that nobody had edited."""
        digests = {claim.digest for claim in claims}
        conflicts = real_conflicts(name, text, self._merges)
        views = both_sides(text, conflicts)
        # Where both sides renamed a file, each new name gets the conflict with the other's text.
        if all(_hashes(view) & (self._digests if conflicts else digests) for view in views):
            return True
        results = [merge.result.text(name) for merge in self._merges[:1] if merge.result]
        if not find_conflicts(text) and any(_hashes(one) & digests for one in results):
            return False  # the merge left it whole, so it was edited since
        sides = sound_sides(self._merges)
        versions = {side.text(name) for side in sides if side.read(name) is not None}
        changed = versions - {merge.base.text(name) for merge in self._merges if merge.base}
        is_unedited = all(_hashes(one) & digests for one in versions)
        return len(changed) > 1 and is_unedited and set() < lines_in(*views) <= lines_in(*versions)


def _all_agree(claims: list[_Claim], sides: int, content: Content) -> bool:
    return len(claims) == sides and {c.digest for c in claims} == {hash_of_content(content)}


def _hashes(text: str) -> set[str]:
    """Hash a side with and without its last line end, which git adds before a marker."""
    data = text.encode("utf-8", "surrogateescape")
    return {hash_of(data), hash_of(data.removesuffix(b"\n").removesuffix(b"\r"))}


def _was_taken_over(name: str, claim: _Claim) -> bool:
    """Say whether the other side left the file to the user, or someone deleted it since."""
    merge, version, base = claim.side.merge, claim.side.version, claim.side.base
    if not (merge and version) or version.read(name) is None:
        return False
    is_inherited = base is not None and base.files.get(claim.owner, {}).get(name) == claim.digest
    dropping = (
        s for s in merge.sides if s.lock and all(name not in f for f in s.lock.files.values())
    )
    if is_inherited and any(side.read(name) is not None for side in dropping):
        return True
    return any(later.read(name) is None for later in merge.versions_since(name))
