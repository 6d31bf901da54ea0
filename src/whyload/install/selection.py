"""Which of the closure's primitives are installed, and under which names."""

from collections.abc import Callable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload.config import FILE_NAME as CONFIG_NAME
from whyload.config import Override
from whyload.errors import Refusal, WhyloadError
from whyload.formats.globs import from_root
from whyload.install import targets
from whyload.load.classify import SKILL_FILE
from whyload.model import Kind
from whyload.packages.contents import Contents, Shipped
from whyload.packages.lock import hash_of, hash_of_value
from whyload.packages.manifest import Entry
from whyload.packages.package import PROJECT, Package
from whyload.packages.pages import portable_name
from whyload.session.forms import Primitive
from whyload.wording import nearest, series

# Takes a package, the code that it would run in words, and that code's hash.
Consent = Callable[[str, list[str], str], bool]


class Chosen(Struct, frozen=True):
    owner: str
    shipped: Shipped
    targets: tuple[str, ...] | None  # None for all


class Selection:
    def __init__(
        self, closure: dict[str, Package], overrides: Sequence[Override], consent: Consent
    ) -> None:
        self._closure, self._overrides, self._consent = closure, overrides, consent
        self._used: set[Override] = set()
        self._entries: dict[str, list[Entry]] = {name: [] for name in closure}
        for package in closure.values():
            for dependency in package.dependencies:
                self._entries[dependency.source.id].append(dependency.entry)
        self.notes: list[str] = []
        self.allowed: dict[str, str] = {}
        self.withheld: list[str] = []
        self.contents = {
            name: Contents(package, self._alias(name)) for name, package in closure.items()
        }
        self.chosen = self._without_clashes(
            [one for name in closure for one in self._of_package(name)]
        )
        unused = (override for override in overrides if override not in self._used)
        self.notes += [f"the override of {o.name} in {o.package} matches nothing" for o in unused]

    def _alias(self, name: str) -> str | None:
        return next((entry.alias for entry in self._entries[name] if entry.alias), None)

    def _of_package(self, name: str) -> list[Chosen]:
        contents, entries = self.contents[name], self._entries[name]
        skills = self._wanted_skills(name)
        for (kind, inner), error in contents.broken.items():
            is_wanted = kind is not Kind.SKILL or skills is None or inner in skills
            if is_wanted and self._overridden(name, Primitive(kind=kind, name=inner)):
                way_out = "" if name == PROJECT else f", or exclude {inner} with an [[override]]"
                raise WhyloadError(str(error), (error.hint or "repair it") + way_out)
        shipped = [
            replace(one, primitive=primitive)
            for one in contents.shipped
            if one.primitive.kind is not Kind.SKILL
            or skills is None
            or one.primitive.name in skills
            if (primitive := self._overridden(name, one.primitive))
        ]
        if not (
            contents.shipped or contents.broken or contents.package.dependencies or name == PROJECT
        ):
            hint = "a package has .apm/, a SKILL.md, skills/ or a plugin.json; check the path"
            raise WhyloadError(f"{name} holds nothing to install", hint)
        is_narrowed = entries and all(entry.targets for entry in entries)
        narrowed = targets.expanded([t for entry in entries for t in entry.targets or ()])
        return [
            Chosen(name, one, tuple(narrowed) if is_narrowed else None)
            for one in self._consented(name, shipped)
        ]

    def _wanted_skills(self, name: str) -> set[str] | None:
        entries, contents = self._entries[name], self.contents[name]
        if not entries or any(entry.skills is None for entry in entries):
            return None
        wanted = {
            portable_name(skill.rpartition("/")[2])
            for entry in entries
            for skill in entry.skills or ()
        }
        known = [one.primitive.name for one in contents.shipped if one.primitive.kind is Kind.SKILL]
        for missing in sorted(wanted - {*known, *(inner for _, inner in contents.broken)}):
            guesses = nearest(missing, known, most=3) or known
            raise WhyloadError(
                f"{name} has no skill {missing}", f"it has {series(guesses, most=12) or 'none'}"
            )
        return wanted

    def _overridden(self, owner: str, primitive: Primitive) -> Primitive | None:
        kind = Kind.INSTRUCTION if primitive.kind is Kind.RULE else primitive.kind
        name = primitive.name
        for override in self._overrides:
            is_owner = (
                override.package.removeprefix("./").casefold()
                == owner.removeprefix("./").casefold()
            )
            if not is_owner or override.name != name or override.kind not in (None, kind.value):
                continue
            self._used.add(override)
            if override.exclude:
                return None
            primitive = _renamed(primitive, override.rename or primitive.name)
            if override.scope is not None and kind is Kind.INSTRUCTION:
                globs = from_root(override.scope)
                primitive = replace(primitive, globs=globs, kind=Kind.RULE if globs else kind)
        return primitive

    def _consented(self, name: str, shipped: list[Shipped]) -> list[Shipped]:
        code = [one for one in shipped if _code_in(one.primitive)]
        if not code or name == PROJECT:
            return shipped
        words = [_code_in(one.primitive) for one in code]
        scripts = {path: hash_of(data) for one in code for path, data in one.support.items()}
        digest = hash_of_value([[dict(one.primitive.fields) for one in code], scripts])
        if self._consent(name, words, digest):
            self.allowed[name] = digest
            return shipped
        self.withheld.append(name)
        self.notes.append(
            f"{name} would run code, which is left out until you agree with `whyload install "
            f"--allow {name}`: {series(words, most=3)}"
        )
        return [disarmed for one in shipped if (disarmed := _disarmed(one))]

    def _without_clashes(self, chosen: list[Chosen]) -> list[Chosen]:
        skills = {
            one.shipped.primitive.name for one in chosen if one.shipped.primitive.kind is Kind.SKILL
        }
        first_of: dict[object, Chosen] = {}
        for one in chosen:
            primitive = one.shipped.primitive
            if primitive.kind is Kind.PROMPT and primitive.name in skills:
                # Most harnesses call skills and prompts from one list.
                self.notes.append(
                    f"the prompt {primitive.name} takes the suffix -prompt, beside the skill"
                )
                primitive = _renamed(primitive, f"{primitive.name}-prompt")
                one = replace(one, shipped=replace(one.shipped, primitive=primitive))
            kind = Kind.INSTRUCTION if primitive.kind is Kind.RULE else primitive.kind
            key = (
                hash_of_value(dict(primitive.fields))
                if kind is Kind.HOOK
                else primitive.name.casefold()
            )
            first = first_of.setdefault((kind, key), one)
            if kind is not Kind.HOOK and first.shipped.primitive != primitive:
                raise collision(
                    one if one.owner != PROJECT else first,
                    _origin(first if one.owner != PROJECT else one),
                )
        return list(first_of.values())

    def skills_behind(self, name: str) -> set[str]:
        """The skills of a package, and of all that its declared edges lead to."""
        return {
            one.primitive.name
            for inner in reachable(self._closure, [name])
            for one in self.contents[inner].shipped
            if one.primitive.kind is Kind.SKILL
        }


def reachable(closure: dict[str, Package], names: Sequence[str]) -> Iterator[str]:
    seen, queue = set(names), list(names)
    while queue:
        yield (name := queue.pop())
        new = {dependency.source.id for dependency in closure[name].dependencies} - seen
        seen |= new
        queue += new


def collision(one: Chosen, rival: str) -> Refusal:
    primitive = one.shipped.primitive
    kind = Kind.INSTRUCTION if primitive.kind is Kind.RULE else primitive.kind
    prefix = portable_name(one.owner.rpartition("/")[2]) if one.owner != PROJECT else "our"
    lines = [
        "[[override]]",
        f'package = "{one.owner}"',
        f'name = "{primitive.name}"',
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
    return primitive if name == primitive.name else _with_new_header(replace(primitive, name=name))


def _with_new_header(primitive: Primitive) -> Primitive:
    return replace(
        primitive, files={n: data for n, data in primitive.files.items() if n != SKILL_FILE}
    )


def _code_in(primitive: Primitive) -> str:
    fields = primitive.fields
    if primitive.kind is Kind.HOOK:
        return f"on {fields['event']}, {fields['command']}"
    if primitive.kind is Kind.MCP:
        start = fields.get("url") or " ".join([fields["command"], *fields["args"]])
        return f"the MCP server {primitive.name}, {start}"
    return (
        f"the hooks of the skill {primitive.name}"
        if primitive.kind is Kind.SKILL and "hooks" in fields
        else ""
    )


def _disarmed(one: Shipped) -> Shipped | None:
    primitive = one.primitive
    if primitive.kind is not Kind.SKILL or not _code_in(primitive):
        return None if _code_in(primitive) else one
    fields = {key: value for key, value in primitive.fields.items() if key != "hooks"}
    return replace(one, primitive=_with_new_header(replace(primitive, fields=fields)))
