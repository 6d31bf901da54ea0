"""Add dependencies to apm.yml and take them out, keeping every other byte."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.errors import WhyloadError
from whyload.formats import frontmatter, yaml_nodes
from whyload.install.browsing import from_project
from whyload.install.place import Place
from whyload.packages.addresses import parse_address
from whyload.packages.manifest import EVERY_SKILL, SECTIONS, Entry, parse_entry
from whyload.packages.pages import portable_name
from whyload.packages.record import Record
from whyload.placement.placing import editing
from whyload.wording import nearest, series


def ensure_manifest(place: Place, plan: Plan) -> None:
    path = place.record().manifest_path
    if plan.current(path) is None:
        name = "personal" if place.personal else portable_name(paths.name(place.folder))
        plan.set(path, f"name: {frontmatter.scalar(name)}\nversion: 0.1.0\n".encode())


def put(place: Place, plan: Plan, entry: Entry) -> None:
    """An entry for the same package is replaced, and keeps what the new one does not say."""
    ensure_manifest(place, plan)
    record, skills = place.record(plan.overlay()), entry.skills or ()
    name = record.project.dependency(entry).source.id
    same = (d.entry for d in record.project.dependencies if d.source.id == name)
    entry = replace(entry, skills=None if EVERY_SKILL in skills else entry.skills)
    if old := next((one for one in same if one.plugin == entry.plugin), None):
        merged = (
            () if EVERY_SKILL in skills else tuple(dict.fromkeys([*(old.skills or ()), *skills]))
        )
        entry = replace(
            old,
            git=entry.git if entry.replaces_url_of(old) else old.git,
            ref=entry.ref or old.ref,
            skills=merged or None,
            is_dev=entry.is_dev or old.is_dev,
        )
        if entry == old:
            return
    with editing(plan, paths.relative(record.manifest_path, plan.root)) as file:
        file.text = with_entry(file.text, entry, old)


def with_entry(text: str, entry: Entry, old: Entry | None) -> str:
    if old and old.is_dev == entry.is_dev:
        return _changed_in_place(text, entry, old)
    rest = yaml_nodes.remove(text, _keys(old), old.index) if old else text
    return yaml_nodes.append(rest, _keys(entry), spelt(entry))


def _changed_in_place(text: str, entry: Entry, old: Entry) -> str:
    place = _keys(entry), entry.index
    if not yaml_nodes.has_keys(text, *place):
        return yaml_nodes.replace(text, *place, spelt(entry))
    keys = ("git", "path", "ref", "skills")
    changed = [key for key in keys if getattr(entry, key) != getattr(old, key)]
    if "git" in changed and entry.ref:  # which may have stood after a # in the old address
        changed.append("ref")
    for key in changed:
        value = getattr(entry, key) or [EVERY_SKILL]
        text = yaml_nodes.put(text, *place, key, value)
    return text


def rewrite(place: Place, plan: Plan, changes: Sequence[tuple[Entry, Entry | None]]) -> None:
    """Put each new entry in the place of the old one. None takes the old one out."""
    with editing(plan, paths.relative(place.record().manifest_path, plan.root)) as file:
        for old, new in sorted(changes, key=lambda change: -change[0].index):
            if new:
                file.text = with_entry(file.text, new, old)
            else:
                file.text = yaml_nodes.remove(file.text, _keys(old), old.index)


def identify(place: Place, record: Record, written: str, known: Sequence[str]) -> str:
    """Find the package among `known` that a spelling, or its last name alone, stands for."""
    address = parse_address(written)
    words = {word.casefold() for word in (written, address.plugin, address.name) if word}
    by_name = {name for name in known if words & {name.casefold(), paths.name(name).casefold()}}
    if len(by_name) == 1:
        return by_name.pop()
    try:
        name = record.project.dependency(parse_entry(from_project(place, address.source))).source.id
    except WhyloadError:
        name = written
    if name in known:
        return name
    guesses = sorted(by_name) or nearest(name, known, most=3, cutoff=0.6)
    hint = f"did you mean {series(guesses, 'or')}?" if guesses else "`whyload tree` lists them"
    raise WhyloadError(f"{written} is not a package of this project", hint)


def _keys(entry: Entry) -> tuple[str, str]:
    return SECTIONS[entry.is_dev], "apm"


def spelt(entry: Entry) -> str:
    fields = {
        key: value
        for key in ("git", "path", "ref", "alias", "skills", "targets", "allow_insecure")
        if (value := getattr(entry, key))
    }
    if fields.keys() <= {"git", "ref"} or fields.keys() == {"path"}:
        return yaml_nodes.one_line("#".join(fields.values()))
    return yaml_nodes.one_line(fields)
