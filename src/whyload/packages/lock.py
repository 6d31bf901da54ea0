"""whyload.lock: the pinned closure, and which bytes of the project are whyload's."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from whyload.errors import ParseError, WhyloadError
from whyload.formats.settings import parse_toml
from whyload.formats.toml_strings import on_one_line

FILE_NAME = "whyload.lock"
FORMAT_VERSION = 1
BLOCK_NAME = "whyload"
HASH_LENGTH = 16  # enough to notice an edit; `content` is what guards against tampering
MEND_HINT = "run `whyload install`, which mends what a merge has left"

_HEADER = "# Written by whyload install. Commit it, and do not edit it."
_Path = Annotated[str, Meta(pattern=r"^(?!/|(.*/)?\.\.(/|$))[^\\\x00]+$")]
_Commit = Annotated[str, Meta(pattern=r"^[0-9a-f]{40,64}$")]


class _Table(Struct, frozen=True, kw_only=True, rename="kebab", omit_defaults=True):
    pass


class LockedPackage(_Table, frozen=True, kw_only=True):
    url: str | None = None
    default_host: bool = False  # GITHUB_HOST named its host, so owner/repo keeps leading there
    tag: str | None = None
    commit: _Commit | None = None
    content: str | None = None
    layout: str | None = None  # one that earlier releases did not read
    marketplace: str | None = None  # the URL of one in another repository, which listed it
    dev: bool = False
    always_tokens: int = 0
    requires: dict[str, str] = {}  # each package that it names, and the ref
    allowed: str | None = None  # the hash of the hooks and servers that the user agreed to
    needs: tuple[str, ...] = ()  # files and skills that it refers to and does not declare


class OwnedSetting(_Table, frozen=True, kw_only=True):
    owner: str
    file: _Path
    keys: Annotated[tuple[str, ...], Meta(min_length=1)]
    item: bool = False
    hash: str


class Spot(_Table, frozen=True, kw_only=True):
    """A file, or a key in one."""

    file: _Path
    keys: tuple[str, ...] = ()


class Lock(_Table, frozen=True, kw_only=True):
    version: int
    targets: tuple[str, ...] = ()
    inputs: str | None = None  # the hash of what apm.yml and the overrides ask for
    no_links: bool = False  # each of a skill's folders is a copy
    blocks: tuple[Spot, ...] = ()
    settings: tuple[OwnedSetting, ...] = ()
    kept: tuple[Spot, ...] = ()  # shared files and tables that were empty, and so stay when we go
    packages: dict[str, LockedPackage] = {}
    files: dict[str, dict[_Path, str]] = {}  # by owner: the hash of each file

    def owned_files(self) -> Iterator[tuple[str, str, str]]:
        """Owner, path and hash."""
        for owner, files in self.files.items():
            yield from ((owner, name, digest) for name, digest in files.items())


EMPTY = Lock(version=FORMAT_VERSION)


def hash_of(data: bytes) -> str:
    """Git may check text out with CRLF, and that is no edit."""
    plain = data if b"\0" in data else data.replace(b"\r\n", b"\n")
    return hashlib.sha256(plain).hexdigest()[:HASH_LENGTH]


def hash_of_link(target: bytes) -> str:
    return hash_of(b"link to " + target)


def is_link_as_text(content: object, digest: str | None) -> bool:
    """Say whether this is the file that a checkout without symlinks has for a locked link."""
    return isinstance(content, bytes) and hash_of_link(content) == digest


def hash_of_value(value: Any) -> str:
    return hash_of(json.dumps(value, sort_keys=True, default=str).encode())


def parse_lock(text: str) -> Lock:
    if re.search(r"(?m)^<{7,} ", text):
        raise WhyloadError(f"{FILE_NAME} has merge conflict markers", MEND_HINT)
    hint = "after a merge, run `whyload install`, which mends it; otherwise restore it from git"
    try:
        table = parse_toml(text)
        if "version" not in table:
            raise WhyloadError(f"{FILE_NAME} is empty or has lost its start", hint)
        if table["version"] != FORMAT_VERSION:
            message = f"{FILE_NAME} has the unknown format version {table.get('version')!r}"
            raise WhyloadError(message, f"this whyload reads version {FORMAT_VERSION}; upgrade it")
        return msgspec.convert(table, Lock)
    except ParseError as error:
        raise WhyloadError(f"{FILE_NAME}:{error.line or 1}: {error}", hint) from error
    except msgspec.ValidationError as error:
        raise WhyloadError(f"{FILE_NAME}: {error}", hint) from error


def sources_in(text: str) -> list[tuple[str, bool]]:
    """Each package's URL, and whether it is on the default host, even amid conflict markers."""
    found = re.findall(r'(?m)^url = "([^"\n]*)"(\s+default-host = true)?', text)
    return [(url, bool(mark)) for url, mark in found]


def render(lock: Lock) -> str:
    """Sorted, one fact a line: a diff is short, and the same inputs give the same bytes."""
    table = msgspec.to_builtins(lock)
    sections = {name: table.pop(name, {}) for name in ("packages", "files")}
    spots = {name: table.pop(name) for name in ("blocks", "settings", "kept") if name in table}
    lines = [_HEADER, *_pairs(table)]
    for name, package in sorted(sections["packages"].items()):
        requires = sorted(package.pop("requires", {}).items())
        lines += ["", f"[packages.{on_one_line(name)}]", *_pairs(package)]
        lines += [f"requires.{on_one_line(inner)} = {on_one_line(ref)}" for inner, ref in requires]
    for name, rows in spots.items():
        for row in sorted(rows, key=on_one_line):
            lines += ["", f"[[{name}]]", *_pairs(row)]
    for owner, files in sorted(sections["files"].items()):
        lines += ["", f"[files.{on_one_line(owner)}]"]
        lines += [
            f"{on_one_line(name)} = {on_one_line(digest)}" for name, digest in sorted(files.items())
        ]
    return "\n".join(lines) + "\n"


def _pairs(table: dict[str, Any]) -> list[str]:
    return [f"{key} = {on_one_line(value)}" for key, value in table.items()]
