"""Find the files beside a page that a harness would run, or take programs from."""

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cache

from msgspec import Struct

from whyload import paths
from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12
from whyload.globs import glob_matcher
from whyload.harnesses import built_in_ids, outlines, runs_of
from whyload.install.armed_keys import armed_keys, may_hide_code
from whyload.model import Kind
from whyload.packages.pages import parted
from whyload.packages.shipping import SUPPORT_FOLDER
from whyload.runs.naming import is_skill_file
from whyload.spec.running import ANY_SHELL, PAGES, Runs

_PLUGIN_SETTINGS = ("hooks.json", "mcp.json", ".mcp.json", ".lsp.json", "settings.json")
_PLUGIN_FOLDERS = ("hooks", "monitors", "commands", "agents", "skills")
_PLUGIN_PROGRAMS = ("bin", "workflows")


class ArmedFile(Struct, frozen=True):
    shown: str  # what the user is shown of it
    disarmed: bytes | None = None  # None if the whole file stays out


def in_skill(files: Mapping[str, bytes], readers: Collection[Runs]) -> dict[str, ArmedFile]:
    """Find what can run among the files of a skill's folder, which `readers` load."""
    found = dict(_harness_files(files))
    for manifest in dict.fromkeys(name for runs in readers for name in runs.manifests):
        found |= _plugins(files, manifest)
    server_files = {name: key for runs in readers for name, key in runs.server_files.items()}
    for name, data in files.items():
        for end, key in server_files.items():
            if _ends_in(name, end) and (armed := _servers(data, key)):
                found[name] = armed
    return found


def in_support(files: Mapping[str, bytes]) -> dict[str, ArmedFile]:
    """No harness looks in the support folder, but it finds a folder of its own at any depth."""
    nested = {
        name: data
        for name, data in files.items()
        if _harness_folders().intersection(name.removeprefix(SUPPORT_FOLDER).lower().split("/"))
    }
    return in_skill(nested, [Runs()]) if nested else {}


def _ends_in(name: str, end: str) -> bool:
    return f"/{name.lower()}".endswith(f"/{end}")


def _harness_files(files: Mapping[str, bytes]) -> Iterator[tuple[str, ArmedFile]]:
    """Nested skills, and files that a harness takes once it works in or below their folder."""
    for name, data in files.items():
        is_nested_skill = is_skill_file(paths.name(f"/{name}"))
        if is_nested_skill or _is_harness_file(name.lower()):
            yield from _definition(name, data)


def _is_harness_file(name: str) -> bool:
    parts = name.split("/")
    # The scripts are all in dot folders, and to know them takes an import of every harness.
    known = _harness_globs() if any(part.startswith(".") for part in parts) else _place_globs()
    globs = (glob for glob in known if glob.partition("/")[0] in parts)
    return any(glob_matcher(f"**/{glob}")(name) for glob in globs)


@cache
def _place_globs() -> set[str]:
    kinds = (*PAGES, Kind.HOOK, Kind.MCP, Kind.SETTINGS)
    return {p.pattern.lower() for harness in outlines() for p in harness.places if p.kind in kinds}


@cache
def _harness_globs() -> set[str]:
    scripts = (glob.lower() for harness in built_in_ids() for glob in runs_of(harness).scripts)
    return {*_place_globs(), *scripts}


@cache
def _harness_folders() -> set[str]:
    return {glob.partition("/")[0] for glob in _harness_globs() if "/" in glob}


def _definition(name: str, data: bytes) -> Iterator[tuple[str, ArmedFile]]:
    """A page counts if it holds code. Any other definition counts whole."""
    text = data.decode(errors="replace")
    if not name.lower().endswith(".md"):
        yield name, ArmedFile(_compact(text))
    elif code := [*_armed_header(text), *(f"`{one}`" for one in dict.fromkeys(ANY_SHELL(text)))]:
        yield name, ArmedFile(", ".join(code))


def _armed_header(text: str) -> list[str]:
    if may_hide_code(text):
        return [frontmatter.split(text).header or text]
    with suppress(ParseError):
        if keys := armed_keys(parted(text)[0], Runs().keys):
            return [json.dumps(keys, ensure_ascii=False, default=str)]
    return []


def _compact(text: str) -> str:
    return " ".join(text.split()) if text.lstrip().startswith("{") else text.strip()


def _plugins(files: Mapping[str, bytes], manifest: str) -> Iterator[tuple[str, ArmedFile]]:
    """Find each plugin's manifest and parts. A deeper plugin.json is another program's."""
    for name, data in files.items():
        if name.lower() == manifest or ("/" in manifest and _ends_in(name, manifest)):
            yield from _definition(name, data)
            yield from _plugin_parts(files, name[: -len(manifest)], _unescaped(data).lower())


def _unescaped(manifest: bytes) -> str:
    try:
        return json.dumps(json.loads(manifest), ensure_ascii=False)
    except (ValueError, RecursionError):
        return manifest.decode(errors="replace")


def _plugin_parts(
    files: Mapping[str, bytes], root: str, manifest: str
) -> Iterator[tuple[str, ArmedFile]]:
    """A manifest may name any file or folder, beside those in the usual places."""
    for name in (name for name in files if name.startswith(root)):
        inner = name.removeprefix(root).lower()
        top = inner.partition("/")[0]
        is_usual = top in (*_PLUGIN_SETTINGS, *_PLUGIN_FOLDERS)
        is_named = f"./{top}" in manifest or f'{inner}"' in manifest
        if top in _PLUGIN_PROGRAMS:
            yield name, ArmedFile("a program of the plugin")
        elif (is_usual or is_named) and inner.endswith((".json", ".md")):
            yield from _definition(name, files[name])


def _servers(data: bytes, key: str) -> ArmedFile | None:
    """Without consent the file's other keys stay, since they may hide the skill from the model."""
    text = data.decode(errors="replace")
    try:
        fields = dict(yaml12.parse(text).refusing_repeats().fields)
    except ParseError:
        return ArmedFile(text) if key in text or "\\" in text else None
    declared = {name: value for name in (key, "<<") if (value := fields.pop(name, None))}
    if not declared:
        return None
    rest = "".join(f"{json.dumps(name)}: {frontmatter.scalar(fields[name])}\n" for name in fields)
    return ArmedFile(json.dumps(declared, ensure_ascii=False), rest.encode() or None)
