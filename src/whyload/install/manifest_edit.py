"""Add dependencies to apm.yml and take them out, keeping every other byte."""

from collections.abc import Sequence

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.errors import WhyloadError
from whyload.formats import frontmatter, yaml_nodes
from whyload.install.place import Place
from whyload.packages.manifest import SECTIONS, Entry, parse_entry
from whyload.packages.package import PROJECT, Dependency
from whyload.packages.pages import portable_name
from whyload.packages.record import Record
from whyload.packages.sources import is_local, local_source
from whyload.placement.placing import editing
from whyload.wording import nearest, series


def ensure_manifest(place: Place, plan: Plan) -> None:
    path = place.record().manifest_path
    if plan.current(path) is None:
        name = "personal" if place.personal else portable_name(paths.name(place.folder))
        plan.set(path, f"name: {frontmatter.scalar(name)}\nversion: 0.1.0\n".encode())


def add(place: Place, plan: Plan, written: str, *, dev: bool, skills: Sequence[str]) -> None:
    entry = parse_entry(_from_project(place, written))
    entry = replace(
        entry,
        is_dev=dev,
        skills=tuple(skills) or None,
        allow_insecure=written.startswith("http://"),
    )
    put(place, plan, entry)


def put(place: Place, plan: Plan, entry: Entry) -> None:
    """An entry for the same package is replaced, and keeps what the new one does not say."""
    ensure_manifest(place, plan)
    record, skills = place.record(plan.overlay()), entry.skills or ()
    name = record.project.dependency(entry).source.id
    if old := next((d.entry for d in record.project.dependencies if d.source.id == name), None):
        merged = tuple(dict.fromkeys([*(old.skills or ()), *skills])) if skills != ("*",) else ()
        # The short form names no protocol, so it takes none away.
        is_other_url = ":" in (entry.git or "") and entry.path == old.path
        entry = replace(
            old,
            git=entry.git if is_other_url else old.git,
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
    return yaml_nodes.append(rest, _keys(entry), _spelt(entry))


def _changed_in_place(text: str, entry: Entry, old: Entry) -> str:
    place = _keys(entry), entry.index
    if not yaml_nodes.has_keys(text, *place):
        return yaml_nodes.replace(text, *place, _spelt(entry))
    changed = [key for key in ("git", "ref", "skills") if getattr(entry, key) != getattr(old, key)]
    if "git" in changed and entry.ref:  # which may have stood after a # in the old address
        changed.append("ref")
    for key in changed:
        value = getattr(entry, key) or ["*"]
        text = yaml_nodes.put(text, *place, key, value)
    return text


def remove(place: Place, plan: Plan, written: str) -> None:
    record = place.record(plan.overlay())
    declared = {dependency.source.id: dependency for dependency in record.project.dependencies}
    locked = record.lock.packages if record.lock else {}
    name = identify(place, record, written, sorted({*declared, *locked} - {PROJECT}))
    if name not in declared:
        parents = series(parent for parent, package in locked.items() if name in package.requires)
        hint = "remove that instead, or exclude its primitives with an [[override]]"
        raise WhyloadError(f"{name} is not in apm.yml: it comes with {parents}", hint)
    gone: list[Dependency] = [d for d in record.project.dependencies if d.source.id == name]
    with editing(plan, paths.relative(record.manifest_path, plan.root)) as file:
        for dependency in reversed(gone):
            file.text = yaml_nodes.remove(
                file.text, _keys(dependency.entry), dependency.entry.index
            )


def identify(place: Place, record: Record, written: str, known: Sequence[str]) -> str:
    """The package among `known` that any spelling, or its last name alone, stands for."""
    by_name = {
        name
        for name in known
        if written.casefold() in (name.casefold(), paths.name(name).casefold())
    }
    if len(by_name) == 1:
        return by_name.pop()
    try:
        name = record.project.dependency(parse_entry(_from_project(place, written))).source.id
    except WhyloadError:
        name = written
    if name in known:
        return name
    guesses = sorted(by_name) or nearest(name, known, most=3, cutoff=0.6)
    hint = f"did you mean {series(guesses, 'or')}?" if guesses else "`whyload tree` lists them"
    raise WhyloadError(f"{written} is not a package of this project", hint)


def _from_project(place: Place, written: str) -> str:
    """A local path is typed from the current folder, and stored from the manifest's."""
    if not is_local(written) or written.startswith("~"):
        return written
    path, _, ref = paths.join(place.launch.env.cwd, written).partition("#")
    if ref or path.endswith(".git"):
        return f"file://{path}#{ref}".removesuffix("#")
    return local_source(path, place.folder, place.site.home).id


def _keys(entry: Entry) -> tuple[str, str]:
    return SECTIONS[entry.is_dev], "apm"


def _spelt(entry: Entry) -> str:
    fields = {
        key: value
        for key in ("git", "path", "ref", "alias", "skills", "targets", "allow_insecure")
        if (value := getattr(entry, key))
    }
    if fields.keys() <= {"git", "ref"} or fields.keys() == {"path"}:
        return yaml_nodes.one_line("#".join(fields.values()))
    return yaml_nodes.one_line(fields)
