"""apm.yml, in APM's format. Keys that have no bearing on an install are passed over."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct

from whyload.errors import ParseError, WhyloadError, all_of
from whyload.formats import yaml_nodes
from whyload.formats.settings import strings, table_at
from whyload.packages.sources import GIT_SPELLING, checked_ref, is_local
from whyload.wording import nearest

FILE_NAME = "apm.yml"
SECTIONS = ("dependencies", "devDependencies")
PLUGIN_SUFFIX = ".plugin"  # of an alias: the package is read as that plugin of its marketplace
EVERY_SKILL = "*"
_LISTS = ("apm", "mcp", "lsp")
_TOP_KEYS = {*SECTIONS, "targets", "target", "includes"}
_METADATA = {"name", "version", "description", "author", "license"}  # no need to look for typos
_KEYS = ("git", "ref", "path", "alias", "skills", "targets", "type", "allow_insecure")


class Entry(Struct, frozen=True, kw_only=True):
    """One dependency as it is written. With no `git`, `path` is a folder on disk."""

    git: str | None = None
    path: str = ""
    ref: str = ""
    alias: str | None = None
    skills: tuple[str, ...] | None = None  # None for all
    targets: tuple[str, ...] | None = None
    allow_insecure: bool = False
    is_dev: bool = False
    index: int = 0  # in its list
    line: int | None = None

    @property
    def plugin(self) -> str | None:
        alias = self.alias or ""
        return alias.removesuffix(PLUGIN_SUFFIX) if alias.endswith(PLUGIN_SUFFIX) else None

    def replaces_url_of(self, old: "Entry") -> bool:
        """The short form names no protocol, so it leaves an older entry's URL as it is."""
        return ":" in (self.git or "") and self.path == old.path


class Manifest(Struct, frozen=True, kw_only=True):
    label: str = FILE_NAME  # for messages
    name: str | None = None
    version: str | None = None
    targets: tuple[str, ...] = ()
    includes: tuple[str, ...] | None = None  # None for everything
    entries: tuple[Entry, ...] = ()
    servers: tuple[Mapping[str, Any], ...] = ()
    unsupported: tuple[str, ...] = ()  # what is declared and cannot be installed, in words


class Item(Struct, frozen=True):
    """An item of a list of packages in apm.yml, before it is read as a dependency."""

    section: str
    index: int
    line: int
    value: Any

    @property
    def keys(self) -> tuple[str, str]:
        return self.section, "apm"

    def entry(self, label: str = FILE_NAME) -> Entry:
        is_dev = self.section != SECTIONS[0]
        with blaming(label, self.line):
            return parse_entry(self.value, is_dev=is_dev, index=self.index, line=self.line)


def package_items(text: str) -> list[Item]:
    """List the packages' items. A broken file has none, and `parse_manifest` reports it."""
    try:
        return _package_items(yaml_nodes.compose(text), FILE_NAME, SECTIONS)
    except WhyloadError:
        return []


def _package_items(root: Any, label: str, sections: Sequence[str]) -> list[Item]:
    return [Item(one, *item) for one in sections for item in _items(root, label, one, "apm")]


def decoded(data: bytes, label: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise WhyloadError(f"{label} is not UTF-8", "save it as UTF-8") from error


@contextmanager
def blaming(label: str, line: int | None = None) -> Iterator[None]:
    """Put the file and line in front of an error."""
    try:
        yield
    except WhyloadError as error:
        line = error.line if isinstance(error, ParseError) and error.line else line
        where = f"{label}:{line}" if line else label
        raise WhyloadError(f"{where}: {error}", error.hint or "repair that line") from error


def parse_manifest(text: str, label: str = FILE_NAME, *, with_dev: bool = True) -> Manifest:
    with blaming(label):
        root = yaml_nodes.compose(text)
        fields = yaml_nodes.plain(root) or {}
        if not isinstance(fields, dict):
            raise ParseError("it is not a mapping of keys to values", 1)
        _check_repeats(root)

    sections = SECTIONS[: 1 + with_dev]
    entries = all_of(lambda item: item.entry(label), _package_items(root, label, sections))
    servers, unsupported = [], [*_misspelt(fields, label)]
    for section in sections:
        for _, line, value in _items(root, label, section, "mcp"):
            if isinstance(value, dict) and (value.get("command") or value.get("url")):
                servers.append(value)
            else:
                unsupported.append(_from_registry(f"{label}:{line}", value))
        for _, line, _ in _items(root, label, section, "lsp"):
            unsupported.append(f"{label}:{line}: LSP servers are not supported")
    includes = fields.get("includes")
    return Manifest(
        label=label,
        name=next(iter(strings(fields.get("name"))), None),
        version=next(iter(strings(fields.get("version"))), None),
        targets=_words(fields.get("targets") or fields.get("target")),
        includes=None if includes in (None, "auto") else tuple(strings(includes)),
        entries=tuple(entries),
        servers=tuple(servers),
        unsupported=tuple(unsupported),
    )


def _check_repeats(root: Any) -> None:
    """YAML readers keep the last of two keys, and the packages under the first would be removed."""
    for keys in ((), *((section,) for section in SECTIONS)):
        if key := yaml_nodes.repeated_key(yaml_nodes.under(root, *keys), (*SECTIONS, *_LISTS)):
            raise ParseError(f"{key.value} appears twice", yaml_nodes.line(key), "merge the two")


def _misspelt(fields: dict[str, Any], label: str) -> Iterator[str]:
    for key in sorted(fields.keys() - _TOP_KEYS - _METADATA):
        for guess in nearest(key, _TOP_KEYS, cutoff=0.85):
            yield f"{label}: {key} is passed over; did you mean {guess}?"
    for section in SECTIONS:
        for key in table_at(fields, section):
            if key not in _LISTS:
                yield f"{label}: {section}.{key} is passed over; packages go under {section}.apm"


def _items(root: Any, label: str, section: str, key: str) -> Iterator[tuple[int, int, Any]]:
    for keys, shape in (((section,), dict), ((section, key), list)):
        node = yaml_nodes.under(root, *keys)
        if node is None or (value := yaml_nodes.plain(node)) in (None, []):
            return
        if not isinstance(value, shape):
            message = f"{label}:{yaml_nodes.line(node)}: {'.'.join(keys)} has the wrong shape"
            raise WhyloadError(message, f"{section} holds the keys apm and mcp, each with a list")
    assert node is not None
    for index, item in enumerate(node.value):
        yield index, yaml_nodes.line(item), yaml_nodes.plain(item)


def _from_registry(where: str, value: Any) -> str:
    name = value.get("name") if isinstance(value, dict) else value
    return (
        f"{where}: the MCP server {name} comes from a registry, which is not supported; "
        "define it with registry: false and a command or url"
    )


def _words(value: Any) -> tuple[str, ...]:
    return tuple(
        word.strip() for text in strings(value) for word in text.split(",") if word.strip()
    )


def parse_entry(value: Any, **place: Any) -> Entry:
    if isinstance(value, str):
        if is_local(value.strip()):
            return Entry(path=value.strip(), **place)
        value = {"git": value}
    if not isinstance(value, dict):
        raise WhyloadError("the entry is empty or a list", "write owner/repo, or git: and ref:")
    _check_keys(value)
    git, _, fragment = (value.get("git") or "").strip().partition("#")
    skills = _words(value.get("skills"))
    return Entry(
        git=git or None,
        path=value.get("path") or "",
        ref=checked_ref((value.get("ref") or fragment).strip()),
        alias=value.get("alias"),
        skills=skills if skills and EVERY_SKILL not in skills else None,
        targets=_words(value.get("targets")) or None,
        allow_insecure=str(value.get("allow_insecure")).lower() == "true",
        **place,
    )


def _check_keys(value: dict[str, Any]) -> None:
    if kind := next((key for key in ("marketplace", "registry", "id") if key in value), None):
        kind = "registry" if kind == "id" else kind
        hint = GIT_SPELLING
        if kind == "marketplace":
            hint += "; in your own apm.yml, `whyload install` does that"
        raise WhyloadError(f"{kind} entries are not supported", hint)
    for key, inner in value.items():
        if key not in _KEYS:
            near = nearest(key, _KEYS, cutoff=0.5)
            hint = f"the nearest valid key is {near[0]}" if near else "remove it"
            raise WhyloadError(f"a dependency has no key {key}", hint)
        if key not in ("skills", "targets") and not isinstance(inner, str | None):
            raise WhyloadError(f"{key} must be one value", "quote it")
    if not value.get("git") and not value.get("path"):
        raise WhyloadError("the entry has neither git nor path", "add one")
