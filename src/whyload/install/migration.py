"""Take over from APM: its pins, and the files, hooks and servers that it deployed."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from whyload import paths
from whyload.edits import Plan
from whyload.errors import WhyloadError
from whyload.formats import yaml_nodes
from whyload.formats.lines import line_end
from whyload.formats.outline import MarkedBlock, marked_blocks
from whyload.formats.settings import dig, strings, table_at
from whyload.install.place import Place
from whyload.install.targets import TEXT_ONLY, UNSUPPORTED
from whyload.install.verdicts import Verdicts
from whyload.model import Kind
from whyload.packages.leaks import is_portable
from whyload.packages.lock import (
    FORMAT_VERSION,
    HASH_LENGTH,
    Lock,
    OwnedSetting,
    hash_of,
    hash_of_value,
)
from whyload.packages.manifest import blaming
from whyload.packages.record import Record
from whyload.packages.remote import Held
from whyload.packages.sources import git_source, local_source
from whyload.placement.placing import as_list, editing, editor_for
from whyload.regexes import regex

OWNER = "apm"
_UNPROVEN = "?"  # a hash that no file has, so the file counts as edited
_BUILD_ID = regex(r"(?m)^<!-- Build ID: (\w+) -->\n")
# Where APM writes, which need not be where a harness reads.
_HOOK_FILES = (
    ".claude/settings.json",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".gemini/settings.json",
)
_SECTION_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_SERVER_TABLES = {
    **dict.fromkeys(
        (".mcp.json", ".github/mcp.json", ".cursor/mcp.json", ".gemini/settings.json"), "mcpServers"
    ),
    ".vscode/mcp.json": "servers",
    ".codex/config.toml": "mcp_servers",
    "opencode.json": "mcp",
}


class Migration:
    """Without APM's lock, there may still be what `apm compile` wrote."""

    def __init__(self, place: Place, record: Record) -> None:
        path = record.apm_lock_path
        self._place, self._tree, self.name = place, place.disk, path and paths.name(path)
        text = record.text(path) if path else ""
        with blaming(self.name or ""):
            self._fields = table_at(yaml_nodes.plain(yaml_nodes.compose(text or "", large=True)))
            listed = self._fields.get("dependencies")
            self._rows = {self._id(row): row for row in listed or () if isinstance(row, dict)}
        self._compiled = dict(self._compiled_files())

    @property
    def is_needed(self) -> bool:
        return bool(self.name or self._compiled or self._files_with_a_section())

    @property
    def note(self) -> str:
        if self.name:
            return f"took over from {self.name}, which can now go, with apm_modules/"
        return "took over from `apm compile`, and replaced what it wrote"

    def _files_with_a_section(self) -> list[str]:
        texts = {
            name: self._tree.text(paths.join(self._place.base, name)) for name in _SECTION_FILES
        }
        return [name for name, text in texts.items() if _sections(text or "")]

    def _id(self, row: dict[str, Any]) -> str:
        site = self._place.site
        if row.get("source") == "local":
            # A transitive package's local_path starts at its parent.
            path = paths.join(
                site.project, str(row.get("anchored_local_path") or row.get("local_path"))
            )
            return local_source(path, site.project, site.home).id
        written, host = str(row.get("repo_url")), str(row.get("host") or "")
        if host and host not in written:
            written = f"{host}{':' + row['port'] if row.get('port') else ''}/{written}"
        return git_source(written, allow_insecure=True).at(row.get("virtual_path") or ".").id

    def held(self) -> dict[str, Held]:
        """APM may have locked a version outside a range, so ranges are checked afresh."""
        found = {}
        for name, row in self._rows.items():
            if re.fullmatch(r"[0-9a-f]{40}", str(row.get("resolved_commit"))):
                ref = row.get("resolved_tag") or row.get("resolved_ref") or ""
                is_tag = row.get("resolved_tag") or re.search(r"(^|-)v\d+\.\d+\.\d+", ref)
                tag = ref if is_tag else None
                found[name] = Held(row["resolved_commit"], tag, frozenset({"", ref}))
        return found

    def has_run(self, package: str, commit: str | None, servers: list[str]) -> bool:
        """Say whether APM had installed this very code, which stands for the user's consent."""
        row = self._rows.get(package)
        is_same = row is not None and row.get("resolved_commit") == commit
        return is_same and set(servers) <= set(strings(self._fields.get("mcp_servers")))

    def as_lock(self) -> Lock:
        files = dict(self._deployed()) | self._compiled
        settings = [*self._servers()]
        for name in _HOOK_FILES:
            sidecar = f"{paths.parent(name)}/apm-hooks.json"
            if self._tree.is_file(path := paths.join(self._place.base, sidecar)):
                files[sidecar] = hash_of(self._tree.read(path))
                settings += self._hooks(name, sidecar)
        in_use = self._users_hooks({row.hash for row in settings})
        others = self._for_other_harnesses()
        files = {n: digest for n, digest in files.items() if n not in others and n not in in_use}
        return Lock(version=FORMAT_VERSION, files={OWNER: files}, settings=tuple(settings))

    def _users_hooks(self, apms: set[str]) -> str:
        """Return the hooks that stay, as text. An edited one still runs APM's script."""
        events = (table_at(self._table(name), "hooks").values() for name in _HOOK_FILES)
        hooks = (hook for lists in events for listed in lists for hook in as_list(listed))
        return str([hook for hook in hooks if hash_of_value(hook) not in apms])

    def _for_other_harnesses(self) -> set[str]:
        """List what APM deployed only for targets or kinds that whyload does not write."""
        rows = [table_at(row) for row in as_list(self._fields.get("deployments"))]
        ours = {str(row.get("value")) for row in rows if _is_written_by_us(row)}
        return {str(row.get("value")) for row in rows} - ours

    def prepare(self, plan: Plan, verdicts: Verdicts) -> None:
        """Empty APM's managed sections, and keep a copy of all that no hash vouches for."""
        for name in {*self._compiled, *(row.file for row in self._servers())}:
            verdicts.keep_copy(paths.join(plan.root, name), name)
        for name in self._files_with_a_section():
            verdicts.keep_copy(paths.join(plan.root, name), f"APM's section of {name}")
            with editing(plan, name) as file:
                file.text = _with_sections_emptied(file.text)

    def _deployed(self) -> Iterator[tuple[str, str]]:
        own = {
            key: self._fields.get(f"local_{key}")
            for key in ("deployed_files", "deployed_file_hashes")
        }
        for row in (*self._rows.values(), own):
            for name in filter(self._may_be_deployed, strings(row.get("deployed_files"))):
                digest = str(dig(row, "deployed_file_hashes", name) or _UNPROVEN)
                yield name, digest.removeprefix("sha256:")[:HASH_LENGTH]

    def _may_be_deployed(self, name: str) -> bool:
        """Accept only a whole file in a harness's folder, whatever else the old lock claims."""
        if name in _HOOK_FILES or not is_portable(name):
            return False
        is_file = self._tree.is_file(paths.join(self._place.base, name))
        return is_file and name.partition("/")[0] in self._place.launch.classifier.dot_folders

    def _compiled_files(self) -> Iterator[tuple[str, str]]:
        for candidate in () if self._place.personal else self._place.launch.survey.candidates:
            if candidate.kind is not Kind.INSTRUCTION or candidate.aside:
                continue
            name = paths.relative(candidate.path, self._place.base)
            if is_portable(name) and (digest := self._hash_if_compiled(candidate.path)):
                yield name, digest

    def _hash_if_compiled(self, path: str) -> str | None:
        """What `apm compile` wrote is in no lock, but its build id is a hash of its other lines."""
        text = "" if self._tree.is_link(path) else (self._tree.text(path) or "")
        text = text.replace("\r\n", "\n")
        found = _BUILD_ID.search(text)
        if not found or "<!-- Generated by APM CLI" not in text or _sections(text):
            return None
        rest = "\n".join(_BUILD_ID.sub("", text, 1).splitlines())
        is_intact = hashlib.sha256(rest.encode()).hexdigest().startswith(found[1])
        return hash_of(self._tree.read(path)) if is_intact else _UNPROVEN

    def _table(self, name: str) -> dict[str, Any]:
        with suppress(WhyloadError):
            return table_at(
                editor_for(name).load(self._tree.text(paths.join(self._place.base, name)) or "")
            )
        return {}

    def _hooks(self, name: str, sidecar: str) -> Iterator[OwnedSetting]:
        for event, entries in self._table(sidecar).items():
            for entry in entries if isinstance(entries, list) else ():
                value = {
                    key: inner for key, inner in table_at(entry).items() if key != "_apm_source"
                }
                keys = ("hooks", event)
                yield OwnedSetting(
                    owner=OWNER, file=name, keys=keys, item=True, hash=hash_of_value(value)
                )

    def _servers(self) -> Iterator[OwnedSetting]:
        """Take the self-defined servers. Those from a registry stay as APM left them."""
        configs = table_at(self._fields, "mcp_configs")
        names = [name for name, server in configs.items() if _start_of(server)]
        for file, key in _SERVER_TABLES.items():
            table = table_at(self._table(file), key) if names else {}
            for name in (name for name in names if name in table):
                is_edited = _differs(table[name], configs[name])
                digest = _UNPROVEN if is_edited else hash_of_value(table[name])
                yield OwnedSetting(owner=OWNER, file=file, keys=(key, name), hash=digest)


def _sections(text: str) -> list[MarkedBlock]:
    """Find the sections that `apm compile` manages, unless they are empty."""
    return [block for block in marked_blocks(text) if block.name == OWNER and block.text.strip()]


def _with_sections_emptied(text: str) -> str:
    for block in reversed(_sections(text)):
        marked = text[block.start : block.end].replace(block.text, line_end(text), 1)
        text = text[: block.start] + marked + text[block.end :]
    return text


def _start_of(server: object) -> list[str]:
    """Return a server's command line or address, in any harness's shape."""
    fields = table_at(server)
    return [
        str(word)
        for key in ("command", "args", "url", "httpUrl")
        for word in as_list(fields.get(key))
    ]


def _differs(deployed: object, config: object) -> bool:
    """The lock has no hash of a deployed server, and APM fills in variables as it writes one."""
    words, meant = _start_of(deployed), _start_of(config)
    is_same = len(words) == len(meant) and all(
        word == other or "$" in other for word, other in zip(words, meant, strict=True)
    )
    variables = table_at(deployed, "env") or table_at(deployed, "environment")
    return not is_same or not variables.keys() <= table_at(config, "env").keys()


def _is_written_by_us(deployment: dict[str, object]) -> bool:
    target, folders = deployment.get("target"), str(deployment.get("value")).split("/")
    is_text = not {"rules", "steering", "skills"}.isdisjoint(folders[1:2])
    return is_text if target in TEXT_ONLY else target not in UNSUPPORTED
