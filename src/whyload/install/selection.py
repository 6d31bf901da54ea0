"""Which of the closure's primitives are installed, and under which names."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence, Set

from msgspec import Struct
from msgspec.structs import replace

from whyload.config import FILE_NAME as CONFIG_NAME
from whyload.config import Override
from whyload.errors import Refusal, WhyloadError, all_of, raise_together
from whyload.globs import from_root
from whyload.install import gaps, missing_siblings, siblings, targets
from whyload.install.approvals import Approvals
from whyload.install.consent import Consent
from whyload.model import Kind
from whyload.packages.contents import Contents
from whyload.packages.layouts import LAYOUTS_HINT
from whyload.packages.lock import hash_of_value
from whyload.packages.manifest import Entry
from whyload.packages.offer import Skill
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import portable_name
from whyload.packages.past import Past, installed_skills
from whyload.packages.support import Shipped
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness
from whyload.wording import series


class Chosen(Struct, frozen=True):
    owner: str
    shipped: Shipped
    targets: tuple[str, ...] | None  # None for all


class Selection:
    def __init__(
        self,
        closure: dict[str, Package],
        overrides: Sequence[Override],
        approvals: Approvals,
        served: Sequence[Harness],
        adopted: Mapping[str, Set[str]],
    ) -> None:
        """`adopted` has, by package, the files of the copies that are being taken over."""
        self._closure, self._overrides, self._approvals = closure, overrides, approvals
        self._served = [harness.id for harness in served]
        self._used: set[Override] = set()
        self._entries: dict[str, list[Entry]] = {name: [] for name in closure}
        for package in closure.values():
            for dependency in package.dependencies:
                self._entries[dependency.source.id].append(dependency.entry)
        self.notes: list[str] = []
        self.allowed: dict[str, str] = {}
        self.withheld: dict[str, str] = {}  # each package whose code is left out, and the warning
        self.contents = {
            name: Contents(
                package,
                self._entries[name],
                Past.of(package, approvals.old, adopted.get(name, frozenset())),
            )
            for name, package in closure.items()
        }
        offered = dict(zip(closure, all_of(self._of_package, closure), strict=True))
        self.chosen = self._without_clashes(
            [one for name in closure for one in self._consented(name, offered)]
        )
        self._warn_of_gaps()
        unused = (override for override in overrides if override not in self._used)
        self.notes += [f"the override of {o.name} in {o.package} matches nothing" for o in unused]

    def _warn_of_gaps(self) -> None:
        skills = [
            (c.owner, c.shipped) for c in self.chosen if c.shipped.primitive.kind is Kind.SKILL
        ]
        present = missing_siblings.names_of(skills)
        for name, contents in self.contents.items():
            own = [shipped for owner, shipped in skills if owner == name]
            if name != PROJECT:
                ref = self._entries[name][0].ref
                self.notes += missing_siblings.warnings(contents, own, present, ref)
            self.notes += gaps.missing_lfs_files(contents, own)
            self.notes += gaps.public_despite_variable(contents.package, self._entries[name])

    def _of_package(self, name: str, also: Sequence[Skill] = ()) -> list[Shipped]:
        skills = self._wanted_skills(name) | {self.contents[name].inner(s.path): s for s in also}

        def kept(primitive: Primitive, origin: str) -> Primitive | None:
            if primitive.kind is not Kind.SKILL:
                return self._overridden(name, primitive, (origin,))
            if origin not in skills:
                return None
            return self._overridden(name, primitive, (origin, *skills[origin].other_names))

        shipped = [
            replace(one, primitive=primitive)
            for one in self.contents[name].shipped
            if (primitive := kept(one.primitive, one.origin))
        ]
        self._check_sound(name, kept, shipped)
        return siblings.relinked(shipped, self.contents[name].shipped)

    def _check_sound(
        self, name: str, kept: Callable[[Primitive, str], Primitive | None], sound: list[Shipped]
    ) -> None:
        contents, errors = self.contents[name], []
        for origin, (primitive, error) in contents.broken.items():
            if not (wanted := kept(primitive, origin)):
                continue
            if self._may_skip(name, wanted, sound):
                note = f"the skill {primitive.name} is not installed: {error}"
                self.notes += [] if note in self.notes else [note]
            else:
                way_out = f", or exclude {primitive.name} with an [[override]]"
                hint = (error.hint or "repair it") + ("" if name == PROJECT else way_out)
                errors.append(WhyloadError(str(error), hint))
        raise_together(errors)
        is_empty = not (contents.shipped or contents.broken or contents.package.dependencies)
        if is_empty and name != PROJECT:
            hint = f"{LAYOUTS_HINT}; check the path"
            if plugins := contents.offer.catalog.plugins:
                hint = f"its marketplace lists {series(plugins, most=12)}; install PLUGIN@{name}"
            left_out = [f"left out: {file} ({why})" for file, why in contents.left_out.items()]
            raise WhyloadError(f"{name} holds nothing to install", hint, details=left_out[:12])

    def _may_skip(self, name: str, broken: Primitive, sound: list[Shipped]) -> bool:
        """The user cannot repair a fetched skill, so a new one that is broken stops no other."""
        is_new = broken.name not in installed_skills(self._approvals.old, name)
        has_others = any(one.primitive.kind is Kind.SKILL for one in sound)
        is_fetched = self._closure[name].pin.commit is not None
        return broken.kind is Kind.SKILL and is_fetched and is_new and has_others

    def _targets(self, name: str) -> tuple[str, ...] | None:
        """Return None for all targets, which one entry that does not narrow them asks for."""
        lists = [entry.targets or ("all",) for entry in self._entries[name]]
        names = [target.lower() for listed in lists for target in listed]
        ids = targets.expanded(names)
        return tuple(ids) if names and "all" not in names else None

    def _wanted_skills(self, name: str) -> dict[str, Skill]:
        """Return the skills that the package's entries ask for, by the paths of their files."""
        entries, contents = self._entries[name], self.contents[name]
        wanted = (one for entry in entries or [Entry()] for one in contents.offer.skills_for(entry))
        return {contents.inner(skill.path): skill for skill in wanted}

    def _overridden(
        self, owner: str, primitive: Primitive, other_names: Sequence[str]
    ) -> Primitive | None:
        kind, name = _family(primitive), primitive.name
        for override in self._overrides:
            is_owner = _folded(override.package) == _folded(owner)
            is_named = override.name in (name, *other_names)
            if not (is_owner and is_named and override.kind in (None, kind.value)):
                continue
            self._used.add(override)
            if override.exclude:
                return None
            primitive = _renamed(primitive, override.rename or primitive.name)
            if override.scope is not None and kind is Kind.INSTRUCTION:
                globs = from_root(override.scope)
                primitive = replace(primitive, globs=globs, kind=Kind.RULE if globs else kind)
            elif override.scope is not None:
                self.notes.append(
                    f"the {kind} {name} keeps its place: only an instruction has a scope"
                )
        return primitive

    def _consented(self, name: str, offered: dict[str, list[Shipped]]) -> list[Chosen]:
        shipped, narrowed = offered[name], self._targets(name)
        if name != PROJECT:
            contents, approvals, earlier = self.contents[name], self._approvals, None
            if approvals.recorded(name) and (removed := self._removed_skills(name, shipped)):
                before = offered | {name: self._of_package(name, removed)}
                earlier = Consent(contents, before, approvals, narrowed)
            consent = Consent(contents, offered, approvals, narrowed, earlier)
            decision = consent.decide(self._served)
            shipped = decision.shipped
            self.notes += decision.notes
            if decision.allowed:
                self.allowed[name] = decision.allowed
            if decision.withheld:
                self.withheld[name] = decision.withheld
                self.notes.append(decision.withheld)
        return [Chosen(name, one, narrowed) for one in shipped]

    def _removed_skills(self, name: str, shipped: list[Shipped]) -> list[Skill]:
        """List the skills that the lock has and the package still ships, and that now go."""
        contents, staying = self.contents[name], {one.primitive.name for one in shipped}
        gone = {*installed_skills(self._approvals.old, name)} - staying
        names = gone.intersection(contents.skill_names())
        return [skill for skill in contents.offer.skills if skill.name in names]

    def _without_clashes(self, chosen: list[Chosen]) -> list[Chosen]:
        primitives = (one.shipped.primitive for one in chosen)
        skills = {primitive.name for primitive in primitives if primitive.kind is Kind.SKILL}
        first_of: dict[object, Chosen] = {}
        for one in (self._beside_skills(one, skills) for one in chosen):
            primitive = one.shipped.primitive
            first = first_of.setdefault(_identity(primitive), one)
            if primitive.kind is not Kind.HOOK and first.shipped.primitive != primitive:
                renamed, rival = (first, one) if one.owner == PROJECT else (one, first)
                raise collision(renamed, _origin(rival), by_path=one.owner == first.owner)
        return list(first_of.values())

    def _beside_skills(self, one: Chosen, skills: set[str]) -> Chosen:
        """Most harnesses call skills and prompts from one list."""
        prompt = one.shipped.primitive
        if prompt.kind is not Kind.PROMPT or prompt.name not in skills:
            return one
        self.notes.append(f"the prompt {prompt.name} takes the suffix -prompt, beside the skill")
        renamed = _renamed(prompt, f"{prompt.name}-prompt")
        return replace(one, shipped=replace(one.shipped, primitive=renamed))

    def skills_behind(self, name: str) -> set[str]:
        """Return the skills of a package, and of all that its declared edges lead to."""
        behind = (self.contents[inner] for inner in reachable(self._closure, [name]))
        return {skill for contents in behind for skill in contents.skill_names()}


def _family(primitive: Primitive) -> Kind:
    """Scoped or not, instructions share one set of names."""
    return Kind.INSTRUCTION if primitive.kind is Kind.RULE else primitive.kind


def _identity(primitive: Primitive) -> tuple[Kind, str]:
    if primitive.kind is Kind.HOOK:
        return Kind.HOOK, hash_of_value(dict(primitive.fields))
    return _family(primitive), primitive.name.casefold()


def _folded(package: str) -> str:
    return package.removeprefix("./").casefold()


def reachable(closure: dict[str, Package], names: Sequence[str]) -> Iterator[str]:
    seen, queue = set(names), list(names)
    while queue:
        yield (name := queue.pop())
        new = {dependency.source.id for dependency in closure[name].dependencies} - seen
        seen |= new
        queue += new


def collision(one: Chosen, rival: str, *, by_path: bool = False) -> Refusal:
    """Within one package, only its path tells a primitive from its namesake."""
    primitive = one.shipped.primitive
    kind = _family(primitive)
    prefix = portable_name(one.owner.rpartition("/")[2]) if one.owner != PROJECT else "our"
    name = one.shipped.origin if by_path else primitive.name
    lines = [
        "[[override]]",
        f'package = "{one.owner}"',
        f"name = {json.dumps(name, ensure_ascii=False)}",
        f'kind = "{kind}"',
    ]
    return Refusal(
        f"the {kind} {primitive.name} comes from both {_origin(one)} and {rival}",
        f"to rename one, add the lines above to {CONFIG_NAME}; exclude = true leaves it out",
        details=[*lines, f'rename = "{prefix}-{primitive.name}"'],
    )


def _origin(one: Chosen) -> str:
    return one.shipped.origin if one.owner == PROJECT else f"{one.owner} ({one.shipped.origin})"


def _renamed(primitive: Primitive, name: str) -> Primitive:
    return primitive if name == primitive.name else primitive.rewritten(name=name)
