"""Read skills-lock.json, where `npx skills` records each skill's source and hash."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterator, Mapping

from msgspec import Struct

from whyload import paths
from whyload.engine.sharing import SKILLS_LOCK
from whyload.errors import WhyloadError
from whyload.formats.conflicts import both_sides, find_conflicts
from whyload.formats.lines import line_end
from whyload.formats.settings import parse_json, table_at
from whyload.packages.manifest import Entry, blaming
from whyload.packages.sources import checked_ref, is_local
from whyload.tree import READ_LIMIT, Tree

FILE_NAME = SKILLS_LOCK
NOT_COPIED = "metadata.json"  # it counts in the hash, and is in no copy

_NOT_HASHED = (".git", "node_modules")
_NO_REPOSITORY = {
    "node_modules": "it comes with an npm package",
    **dict.fromkeys(("well-known", "mintlify", "huggingface"), "it comes from a web site"),
}
_PUNCTUATION = " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"  # in Unicode's default collation


class Listed(Struct, frozen=True):
    name: str
    fields: Mapping[str, object]

    def text(self, key: str) -> str:
        value = self.fields.get(key)
        return value.strip() if isinstance(value, str) else ""

    @property
    def folder_name(self) -> str:
        return re.sub(r"[^a-z0-9._]+", "-", self.name.lower()).strip(".-") or "unnamed-skill"

    @property
    def is_fetchable(self) -> bool:
        return self.text("sourceType") not in _NO_REPOSITORY

    def hash_of(self, files: Mapping[str, bytes]) -> str:
        """The tool autoskills writes to the same file, with a hash of its own."""
        is_bundle = self.text("sourceType") == "autoskills-registry"
        return _hash_of_bundle(files) if is_bundle else hash_of_files(files)

    def matches(self, files: Mapping[str, bytes]) -> bool:
        """The hash may have been taken in a checkout with other line ends."""
        versions = (files, *(_ending_in(end, files) for end in (b"\n", b"\r\n")))
        return self.text("computedHash") in map(self.hash_of, versions)

    def entry(self) -> Entry:
        """Give its repository as apm.yml would name it. A bare owner/repo is on github.com."""
        kind, source = self.text("sourceType"), self.text("sourceUrl") or self.text("source")
        if not self.is_fetchable:
            raise WhyloadError(f"{_NO_REPOSITORY[kind]}, and not from a git repository")
        if is_local(source):
            return Entry(path=source)
        is_bare = ":" not in source
        if not source:
            raise WhyloadError("it names no source")
        if is_bare and kind in ("git", "gitlab"):
            raise WhyloadError("it does not say which host it is from", "add its sourceUrl")
        git, _, fragment = source.partition("#")
        has_host = not is_bare or "." in git.partition("/")[0]
        ref = checked_ref(self.text("ref") or fragment)
        return Entry(git=git if has_host else f"github.com/{git}", ref=ref)


def parse(text: str) -> list[Listed]:
    with blaming(FILE_NAME):
        skills = parse_json(text).get("skills")
        if not isinstance(skills, dict):
            raise WhyloadError("it has no table of skills", "restore it from git")
    return [Listed(name, table_at(fields)) for name, fields in skills.items()]


def without_conflicts(text: str) -> str:
    """Keep the skills of both sides of a merge, as `npx skills` does. Theirs wins a tie."""
    if not (conflicts := find_conflicts(text)):
        return text
    ours, theirs = both_sides(text, conflicts)
    skills = {one.name: one.fields for side in (ours, theirs) for one in parse(side)}
    merged = parse_json(ours) | {"skills": dict(sorted(skills.items()))}
    return f"{json.dumps(merged, indent=2, ensure_ascii=False)}\n".replace("\n", line_end(text))


def files_in(tree: Tree, folder: str) -> dict[str, bytes]:
    """Read the files that the hash covers, by their names in `folder`."""
    found = (path for path in _hashed_paths(tree, folder) if tree.size(path) < READ_LIMIT)
    return {paths.relative(path, folder): tree.read(path) for path in found}


def _hashed_paths(tree: Tree, folder: str) -> Iterator[str]:
    for name in tree.listing(folder):
        path = paths.child(folder, name)
        if tree.is_link(path):
            continue
        if tree.is_file(path):
            yield path
        elif tree.is_folder(path) and name not in _NOT_HASHED:
            yield from _hashed_paths(tree, path)


def hash_of_files(files: Mapping[str, bytes]) -> str:
    total = hashlib.sha256()
    for name in sorted(files, key=_in_locale_order):
        total.update(name.encode(errors="replace") + files[name])
    return total.hexdigest()


def _hash_of_bundle(files: Mapping[str, bytes]) -> str:
    lines = (f"{name}:{hashlib.sha256(data).hexdigest()}" for name, data in files.items())
    return hashlib.sha256("\n".join(sorted(lines)).encode(errors="replace")).hexdigest()


def _ending_in(end: bytes, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {
        name: data if b"\0" in data else data.replace(b"\r\n", b"\n").replace(b"\n", end)
        for name, data in files.items()
    }


def _in_locale_order(name: str) -> tuple[list[tuple[int, str]], str, str]:
    """Sort as JavaScript's localeCompare does: by letter, then by accent, then small first."""
    apart = unicodedata.normalize("NFD", name)
    letters = [one for one in apart.lower() if not unicodedata.combining(one)]
    ranks = [(f"{_PUNCTUATION}{one}".index(one), one) for one in letters]
    return ranks, apart.lower(), apart.swapcase()
