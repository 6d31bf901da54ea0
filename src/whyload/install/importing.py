"""Turn the files that one harness loads into .apm/ sources.

The originals stay for now. The lock records them as whyload's, so the next install replaces them
with the layout that serves every target.
"""

import json
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from msgspec.structs import replace

from whyload import paths
from whyload.errors import Refusal, WhyloadError
from whyload.formats import frontmatter
from whyload.formats.globs import from_root
from whyload.formats.outline import body_of
from whyload.formats.settings import parse_toml
from whyload.harnesses import page_of_toml
from whyload.install.manifest_edit import ensure_manifest
from whyload.install.place import Place
from whyload.install.reconcile import hash_of_content
from whyload.load.classify import SKILL_FILE, name_in
from whyload.model import Decision, Kind, Tier
from whyload.packages import leaks
from whyload.packages import lock as locks
from whyload.packages.manifest import decoded
from whyload.packages.package import PROJECT
from whyload.packages.pages import parted, portable_name, with_links
from whyload.session import Harness

_TEXT = (Kind.INSTRUCTION, Kind.RULE)
_IMPORT_LINE = re.compile(r"(?m)^@(\S+)[ \t]*(?:\n|\Z)")
_IMPORT = re.compile(r"(?<!\S)@(\S*\w)")
_Files = dict[str, bytes]


class Import:
    def __init__(self, place: Place, harness: Harness) -> None:
        self._place, self._tree, self.plan = place, place.disk, place.new_plan()
        self._harness, self._workspace = harness, place.workspace(place.disk)
        self._lock = place.record().lock or locks.EMPTY
        self._candidates = {
            candidate.path: candidate for candidate in self._workspace.survey.candidates
        }
        self._decisions = [d.if_launched or d for d in self._workspace.surveyed(harness).decisions]
        earlier = self._tree.walk(paths.join(place.base, ".apm/instructions"))
        self._earlier_bodies = {body_of(self._tree.text(path) or "") for path in earlier}
        self._taken: dict[str, str] = {}
        self.imported: dict[str, str] = {}  # each original, and its source
        self.skipped: dict[str, str] = {}  # each original, and why
        for decision in self._own_decisions():
            try:
                self._import(decision)
            except (WhyloadError, OSError) as error:
                self.skipped[self._name(decision.path)] = str(error)
        if self.imported:
            self._record()

    def _name(self, path: str) -> str:
        return paths.relative(path, self._place.base)

    def _own_decisions(self) -> Iterator[Decision]:
        owned = {name for _, name, _ in self._lock.owned_files()}
        arriving = [
            d for d in self._decisions if d.tier and d.kind not in (Kind.RESOURCE, Kind.SETTINGS)
        ]
        personal = self._workspace.personal({decision.path for decision in arriving})
        seen: set[str] = set()
        for decision in sorted(arriving, key=lambda d: bool(d.via)):
            real = self._tree.resolve(decision.path) or decision.path
            candidate = self._candidates.get(decision.path)
            is_aside = candidate and candidate.aside
            is_foreign = is_aside or decision.path in personal or self._name(real) in owned
            if not is_foreign and real not in seen:
                seen.add(real)
                yield decision

    def _import(self, decision: Decision) -> None:
        path = decision.path
        settings = tuple(p.pattern for p in self._harness.places if p.kind is Kind.SETTINGS)
        is_settings = path.endswith((".json", ".jsonc", *settings))
        if is_settings or decision.kind in (Kind.HOOK, Kind.MCP):
            raise WhyloadError("hooks, servers and settings stay where they are")
        text = decoded(self._tree.read(path), "it").replace("\r\n", "\n")
        if path not in self._candidates and text in self._earlier_bodies:
            return
        if f"{locks.BLOCK_NAME}:begin" in text or f"{locks.BLOCK_NAME}-init:begin" in text:
            raise WhyloadError("it holds a managed block")
        originals = [path]
        if paths.name(path).upper() == SKILL_FILE.upper():
            originals = self._skill_files(paths.parent(path))
            source = self._free(".apm/skills/{}", name_in(path)) + "/"
            inner = {paths.relative(file, paths.parent(path)): file for file in originals}
            files = {source + name: self._bytes(file) for name, file in inner.items()}
        else:
            translate = self._instruction if decision.kind in _TEXT else self._callable
            files = translate(decision, text)
            source = next(iter(files), "")
        for name, data in files.items():
            self.plan.set(paths.join(self._place.base, name), data)
        self.imported[self._name(path)] = source
        if path in self._candidates:  # and not a document that it merely imports
            self._take(originals)

    def _skill_files(self, folder: str) -> list[str]:
        """What must not be committed stays where it is, and the user's."""
        found = sorted(self._tree.walk(folder))
        personal, fit = self._workspace.personal(found), []
        for path in found:
            leak = leaks.why_left_out(paths.relative(path, folder))
            if leak == leaks.SECRET or (path in personal and leak != leaks.CLUTTER):
                self.skipped[self._name(path)] = "it is private, so it stays where it is"
            elif leak != leaks.CLUTTER:
                fit.append(path)
        return fit

    def _bytes(self, path: str) -> bytes:
        content = self.plan.current(self._tree.resolve(path) or path)
        if not isinstance(content, bytes):
            raise WhyloadError(f"{self._name(path)} cannot be read")
        return content

    def _free(self, pattern: str, name: str) -> str:
        for suffix in ("", *(f"-{number}" for number in range(2, 100))):
            free = pattern.format(portable_name(name) + suffix)
            path = paths.join(self._place.base, free)
            if not self._tree.entry(path) and not any(
                paths.is_within(p, path) for p in self.plan.after
            ):
                return free
        raise Refusal(f"no free name is left for {name}")

    def _instruction(self, decision: Decision, text: str) -> _Files:
        fields = parted(text)[0] if text.startswith("---") else {}
        body = self._standalone(decision.path, body_of(text))
        if not body.strip():
            return {}
        candidate = self._candidates.get(decision.path)
        owner = self._name((candidate and candidate.owner) or decision.folder or self._place.base)
        header = {"description": fields.get("description"), "applyTo": _apply_to(decision, owner)}
        is_named_by_folder = candidate and decision.kind is not Kind.RULE
        name = (owner or "project") if is_named_by_folder else name_in(decision.path)
        source = self._free(".apm/instructions/{}.instructions.md", name)
        return {source: frontmatter.join(header, body).encode()}

    def _standalone(self, path: str, body: str) -> str:
        """Text that can move: what it imports becomes a source too, and links start at the root."""

        def beside(written: str) -> str:
            return paths.join(paths.parent(path), written)

        def unimported(found: re.Match[str]) -> str:
            if not any(d.path == beside(found[1]) and d.tier for d in self._decisions):
                return found[0]
            is_whole_line = found.re is _IMPORT_LINE
            return "" if is_whole_line else self._name(beside(found[1]))

        def from_the_root(link: str) -> str:
            target = beside(unquote(link))
            return quote(self._name(target)) if self._tree.exists(target) else link

        return with_links(
            _IMPORT.sub(unimported, _IMPORT_LINE.sub(unimported, body)), from_the_root
        )

    def _callable(self, decision: Decision, text: str) -> _Files:
        is_agent = decision.kind is Kind.AGENT
        pattern = ".apm/agents/{}.agent.md" if is_agent else ".apm/prompts/{}.prompt.md"
        page = _from_toml(self._harness, text) if decision.path.endswith(".toml") else text
        return {self._free(pattern, decision.name or name_in(decision.path)): page.encode()}

    def _take(self, originals: list[str]) -> None:
        """The files themselves, and the links to them, which would otherwise dangle."""
        real = {self._tree.resolve(path) or path for path in originals}
        links = (
            p for p in self._candidates if self._tree.is_link(p) and self._tree.resolve(p) in real
        )
        for path in (self._tree.landing_place(p) for p in (*real, *links)):
            content = self.plan.current(path) if paths.is_within(path, self._place.base) else None
            if digest := hash_of_content(content):
                self._taken[self._name(path)] = digest
            if isinstance(content, bytes):  # a translation can lose, and git may not have it
                self.plan.keep_copy(path, content)

    def _record(self) -> None:
        ensure_manifest(self._place, self.plan)
        files = {**self._lock.files, PROJECT: {**self._lock.files.get(PROJECT, {}), **self._taken}}
        lock = replace(self._lock, files=files, inputs=None)
        self.plan.set(self._place.record().lock_path, locks.render(lock).encode())


def _apply_to(decision: Decision, owner: str) -> str:
    """`owner` is the folder that the patterns start from."""
    patterns = decision.scope.patterns if decision.scope else ()
    is_negated = any(pattern.startswith("!") for pattern in patterns)
    if is_negated or decision.tier not in (Tier.ALWAYS, Tier.SCOPED):
        raise WhyloadError("no applyTo can say when it loads")
    return ",".join(f"{owner}/{glob}".lstrip("/") for glob in from_root(patterns) or ["**"])


def _from_toml(harness: Harness, text: str) -> str:
    """Keys without a counterpart stay, so that install names their loss."""
    table = json.loads(json.dumps(parse_toml(text), default=str))  # TOML's dates become text
    return frontmatter.join(*page_of_toml(harness.id, table))
