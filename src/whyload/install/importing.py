"""Turn the files that one harness loads into .apm/ sources.

The originals stay for now. The lock records them as whyload's, so the next install replaces them
with the layout that serves every target.
"""

from collections.abc import Iterator, Set

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal, WhyloadError
from whyload.formats import generated
from whyload.formats.outline import body_of
from whyload.install.adopting.adoption import Adoption
from whyload.install.import_review import unfit_originals
from whyload.install.manifest_edit import ensure_manifest
from whyload.install.place import Place
from whyload.install.reconcile import hash_of_content
from whyload.install.translating import Translator
from whyload.model import TEXT_KINDS, Candidate, Decision, Kind
from whyload.packages import leaks, skills_lock
from whyload.packages import lock as locks
from whyload.packages.manifest import decoded
from whyload.packages.package import PROJECT
from whyload.packages.pages import portable_name
from whyload.packages.store import Store
from whyload.runs.naming import is_skill_file, name_in
from whyload.spec.harness import Harness

_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")


def plan_import(place: Place, harness: Harness) -> "Import":
    """Plan the import, and start over if a file must stay, since that changes its importers."""
    workspace, staying = place.workspace(place.disk), dict[str, str]()
    adoption = Adoption(place, place.new_plan())
    listed = {portable_name(one.name) for one in adoption.pending}
    while True:
        attempt = Import(place, workspace, harness, staying, listed)
        if attempt.failed.keys() <= staying.keys():
            attempt.declare(adoption)
            return attempt
        staying = staying | attempt.failed


class Import:
    def __init__(
        self,
        place: Place,
        workspace: Workspace,
        harness: Harness,
        staying: dict[str, str],
        listed: Set[str],
    ) -> None:
        """`staying` has the files that an earlier attempt could not import, and why.

        The `listed` skills are other people's, by skills-lock.json.
        """
        self._place, self._tree, self.plan = place, place.disk, place.new_plan()
        self._harness, self._workspace = harness, workspace
        self._lock = _lock_of(place)
        self._owned = {name for _, name, _ in self._lock.owned_files()}
        self._candidates = {
            candidate.path: candidate for candidate in self._workspace.survey.candidates
        }
        self._decisions = [d.if_launched or d for d in self._workspace.surveyed(harness).decisions]
        own = [d for d in self._own_decisions() if self._name(d.path) not in staying]
        skills = (d.path for d in own if is_skill_file(d.path))
        self._listed = [path for path in skills if portable_name(name_in(path)) in listed]
        own = [decision for decision in own if not self._is_in_listed_skill(decision.path)]
        self.dependencies: dict[str, str] = {}  # each listed skill, and its package
        moving = {self._tree.resolve(decision.path) or decision.path for decision in own}
        self._translator = Translator(self.plan, workspace, harness, moving)
        earlier = self._tree.walk(paths.join(place.base, ".apm/instructions"))
        self._earlier_bodies = {body_of(self._tree.text(path) or "") for path in earlier}
        self._taken: dict[str, str] = {}
        self._rivals: dict[str, str] = {}  # other vendors' namesakes, at which an install stops
        self.imported: dict[str, str] = {}  # each original, and its source
        self.skipped = self._edited_originals()  # each original, and why
        self.renamed: dict[str, str] = {}  # commands and agents that will be called otherwise
        self.failed = dict(staying)
        self._import_all(own)
        if self.imported:
            self._record()

    def _is_in_listed_skill(self, path: str) -> bool:
        return any(paths.is_within(path, paths.parent(skill)) for skill in self._listed)

    def _import_all(self, own: list[Decision]) -> None:
        # A file may have been imported meanwhile, as a copy of an earlier one.
        for decision in (d for d in own if self._name(d.path) not in self.imported):
            try:
                self._import(decision)
            except (WhyloadError, OSError) as error:
                self.failed[self._name(decision.path)] = str(error)
        self.failed |= self._unfit_originals()
        self.skipped |= self.failed
        self.skipped |= {n: why for n, why in self._rivals.items() if n not in self.imported}

    def declare(self, adoption: Adoption) -> None:
        """Put the listed skills into apm.yml. The next install takes their copies over."""
        adoption.declare(self.plan, Store(self._place.cache))
        owners = {portable_name(one.listed.name): one.owner for one in adoption.declared}
        for path in self._listed:
            if owner := owners.get(portable_name(name_in(path))):
                self.dependencies[self._name(path)] = owner
            else:
                why = f"{skills_lock.FILE_NAME} has it from elsewhere; `whyload install` says more"
                self.skipped[self._name(path)] = why

    def _name(self, path: str) -> str:
        return paths.relative(path, self._place.base)

    def _unfit_originals(self) -> dict[str, str]:
        pages = {
            original: source + paths.name(original) if source.endswith("/") else source
            for original, source in self.imported.items()
            if source
        }
        landing, owned = self._tree.landing_place, set(map(self._path, self._taken))
        files = {name: self._files_of(self._path(name)).values() for name in pages}
        taken = {name: owned.intersection(map(landing, files[name])) for name in pages}
        return unfit_originals(self._place, self._workspace, self.plan, pages, taken)

    def _path(self, name: str) -> str:
        return paths.join(self._place.base, name)

    def _own_decisions(self) -> Iterator[Decision]:
        arriving = [
            d for d in self._decisions if d.tier and d.kind not in (Kind.RESOURCE, Kind.SETTINGS)
        ]
        personal = self._workspace.unshared({decision.path for decision in arriving})
        seen: set[str] = set()
        for decision in sorted(arriving, key=lambda d: bool(d.via)):
            real = self._tree.resolve(decision.path) or decision.path
            candidate = self._candidates.get(decision.path)
            is_aside = candidate and candidate.aside
            is_foreign = is_aside or decision.path in personal or self._name(real) in self._owned
            is_copy = generated.is_generated(self._tree.text(real) or "")
            if not (is_foreign or is_copy) and real not in seen:
                seen.add(real)
                yield decision

    def _import(self, decision: Decision) -> None:
        path = decision.path
        self._check_movable(decision)
        text = decoded(self._tree.read(path), "it").replace("\r\n", "\n")
        if f"{locks.BLOCK_NAME}:begin" in text or f"{locks.BLOCK_NAME}-init:begin" in text:
            raise WhyloadError("it holds a managed block")
        if generated.markers(text):
            raise WhyloadError("it holds a copy that `whyload sync` generated")
        originals = self._files_of(path)
        if is_skill_file(path):
            bundle = {name: self._bytes(file) for name, file in originals.items()}
            source, files = self._translator.skill(path, bundle)
        else:
            files = self._translator.page(decision, self._candidates.get(path), text)
            source = next(iter(files), "")
            bodies = {body_of(data.decode()) for data in files.values()}
            if path not in self._candidates and not bodies.isdisjoint(self._earlier_bodies):
                return  # the lock does not record a document, since an install leaves it alone
        for name, data in files.items():
            origin = originals.get(name.removeprefix(source), path)
            self.plan.set(self._path(name), data, origin=self._tree.resolve(origin))
        self.imported[self._name(path)] = source
        is_called = decision.kind in (Kind.PROMPT, Kind.AGENT)
        if is_called and decision.name and decision.name != name_in(source):
            self.renamed[decision.name] = name_in(source)
        if path in self._candidates:  # and not a document that it merely imports
            self._take(list(originals.values()))
            self._take_copies(self._candidates[path], source)

    def _check_movable(self, decision: Decision) -> None:
        path, candidate = decision.path, self._candidates.get(decision.path)
        settings = tuple(p.pattern for p in self._harness.places if p.kind is Kind.SETTINGS)
        if decision.kind in (Kind.HOOK, Kind.MCP) or path.endswith(settings):
            raise WhyloadError("hooks, servers and settings stay where they are")
        if (
            not candidate
            and decision.kind in TEXT_KINDS
            and paths.suffix(path).lower() not in _PROSE
        ):
            raise WhyloadError("a copy would go stale, so it stays, and is still imported")
        if path.endswith((".json", ".jsonc")):
            raise WhyloadError("settings stay where they are")
        owner = (candidate and candidate.owner) or self._place.base
        if decision.kind not in TEXT_KINDS and owner != self._place.base:
            raise WhyloadError(f"it is for {self._name(owner)}/ alone, and a source is for all")

    def _edited_originals(self) -> dict[str, str]:
        """List the originals that changed since the import. The install stops at them."""
        pending = self._lock.files.get(PROJECT, {}) if self._lock.inputs is None else {}
        now = {name: self.plan.current(paths.join(self._place.base, name)) for name in pending}
        edited = (
            n for n, content in now.items() if hash_of_content(content) not in (None, pending[n])
        )
        advice = "make the same edit in .apm/, then run `whyload install --force`"
        return dict.fromkeys(edited, f"it was edited after its import; {advice}")

    def _files_of(self, path: str) -> dict[str, str]:
        """Map a skill's files by their names in its folder. Any other's one file has no name."""
        if not is_skill_file(path):
            return {"": path}
        folder = paths.parent(path)
        return {paths.relative(file, folder): file for file in self._skill_files(folder)}

    def _take_copies(self, original: Candidate, source: str) -> None:
        """Teams keep a copy for each vendor. Left in place, it would arrive beside ours."""
        for other in self._namesakes(original):
            name = self._name(other.path)
            if self._content_of(other.path) == self._content_of(original.path):
                self._take(list(self._files_of(other.path).values()))
                self.imported[name] = source
            elif other.kind in (Kind.SKILL, Kind.AGENT):
                self._rivals[name] = (
                    f"it differs from {self._name(original.path)}; merge it into {source} and "
                    "delete it, or rename it"
                )

    def _namesakes(self, original: Candidate) -> list[Candidate]:
        real, name = self._tree.resolve(original.path), name_in(original.path)
        taken = {*self._owned, *self.imported}
        found = [
            other
            for other in self._candidates.values()
            if (other.kind, other.owner) == (original.kind, original.owner) and not other.aside
            if other.kind is Kind.INSTRUCTION or name_in(other.path) == name
            if self._tree.resolve(other.path) not in (real, None)
            if self._name(other.path) not in taken
        ]
        personal = self._workspace.unshared({other.path for other in found})
        return [other for other in found if other.path not in personal]

    def _content_of(self, path: str) -> dict[str, str | None]:
        files = self._files_of(path).items()
        return {name: hash_of_content(self._bytes(file)) for name, file in files}

    def _skill_files(self, folder: str) -> list[str]:
        """What must not be committed stays where it is, and the user's."""
        found = sorted(self._tree.walk(folder))
        personal, fit = self._workspace.unshared(found), []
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

    def _take(self, originals: list[str]) -> None:
        """Remove the files, and the links to them, which would otherwise dangle."""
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
        self.plan.lock = self._tree.landing_place(self._place.record().lock_path)
        self.plan.set(self.plan.lock, locks.render(lock).encode())


def _lock_of(place: Place) -> locks.Lock:
    record = place.record()
    if record.lock is None and record.apm_lock_path:
        message = "APM's files are still here, and would be taken for your own"
        raise Refusal(message, "run `whyload install` first, which takes over from APM")
    return record.lock or locks.EMPTY
