"""List the forms that could bring one source to one harness: references, links and copies."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote, unquote

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.formats import frontmatter, generated
from whyload.formats.settings import dig
from whyload.globs import glob_matcher
from whyload.harnesses import forms_of
from whyload.model import TEXT_KINDS, Kind
from whyload.packages import copies, leaks
from whyload.packages.pages import parted, with_links
from whyload.placement.imports import with_working_imports
from whyload.placement.references import COPY, LINK, References
from whyload.runs.naming import is_skill_file
from whyload.spec.forms import FROM_ROOT, RETIRED, WORKAROUND, Form, Primitive, Setting, dropped
from whyload.spec.harness import Harness
from whyload.sync.source import Source


class Offers:
    def __init__(self, workspace: Workspace, source: Source, harness: Harness) -> None:
        self._others = workspace.assumed
        self._tree, self._root = workspace.tree, workspace.env.root
        self._source, self._harness = source, harness
        self._ways = References(workspace, harness, source.path, source.resident.owner)

    def references(self) -> Iterator[Form]:
        source, ways, resident = self._source, self._ways, self._source.resident
        if source.primitive.kind not in TEXT_KINDS:
            return
        is_guide = resident.kind is Kind.INSTRUCTION and not source.is_document
        if not source.is_long:  # a setting would put it in every request
            for form in ways.as_another_name():  # for a lone file, an import is easier to read
                yield form if is_guide else replace(form, intrusion=LINK)
            yield from ways.as_listed_file()
        if is_guide and resident.owner == self._root:
            yield from ways.with_room([*ways.as_another_name()])
        folder = source.primitive.folder
        # From the root, only a rule's own frontmatter would say which files it is for.
        folders = [resident.owner, *([paths.join(self._root, folder)] if folder else [])]
        for one in dict.fromkeys(folders):
            if one != self._root or not source.is_long:
                yield from ways.imports(one)

    def links(self) -> Iterator[Form]:
        source, resident = self._source, self._source.resident
        if resident.kind is Kind.INSTRUCTION and not source.is_document:
            places = self._ways.instruction_files(resident.owner)
        elif resident.kind is Kind.SKILL:
            roots = self._harness.folders_for(Kind.SKILL, personal=False)
            name = "/".join(source.path.split("/")[-2:])
            # Its folder may be a link by now, and the skill then goes where that leads.
            written = (paths.join(resident.owner, f"{root}/{name}") for root in roots)
            places = list(map(self._tree.landing_place, written))
        else:
            places = self._places_in_its_format()
        for place in places:
            yield from self._ways.link_at(place)

    def _places_in_its_format(self) -> list[str]:
        """List the paths at which a copy would say just what the source says."""
        path, found = self._source.path, []
        for form in self._translations():
            for name, data in form.files.items() if len(form.paths) == 1 else ():
                if paths.suffix(name) == paths.suffix(path) and not is_skill_file(name):
                    is_same = _is_same_page(data.decode(), self._tree.text(path) or "")
                    found += [paths.join(self._root, name)] * is_same
        return found

    def folder_links(self, folder: str, members: Sequence["Offers"]) -> Iterator[Form]:
        """Link the folder of the source, if each of its `members` could be linked into it."""
        for form in self._ways.folder_links(self._source.resident.kind, folder):
            (link,) = form.links
            if all(member.fits_in(link, folder) for member in members):
                yield form

    def fits_in(self, link: str, folder: str) -> bool:
        """Say whether the source is in the harness's format when `link` leads to `folder`."""
        path = self._source.path
        place = paths.join(self._root, f"{link}/{paths.relative(path, folder)}")
        return is_skill_file(path) or place in self._places_in_its_format()

    def copies(self) -> list[Form]:
        if self._source.no_copy or (self._source.is_long and not self._harness.scope_key):
            return []
        forms = [self._with_working_links(form) for form in self._translations()]
        forms += self._plainer_skills() if self._source.primitive.kind is Kind.SKILL else ()
        forms += [variant for form in forms for variant in self._kept_from_others(form)]
        return [replace(self._marked(form), intrusion=form.intrusion + COPY) for form in forms]

    def needs_skill(self) -> bool:
        """Say whether a skill is the only form in which the harness can take the source."""
        pages = [page_of(form) or "" for form in self._translations()]
        return bool(pages) and all(map(is_skill_file, pages))

    def _with_working_links(self, form: Form) -> Form:
        """Make the links in a command's or a subagent's copy lead to the same files."""
        page = page_of(form)
        if not page or self._source.resident.kind not in (Kind.AGENT, Kind.PROMPT):
            return form
        folder = paths.parent(paths.join(self._root, page))

        def relinked(link: str) -> str:
            target = paths.join(paths.parent(self._source.path), unquote(link))
            is_kept = not self._tree.exists(target) or paths.join(folder, unquote(link)) == target
            return link if is_kept else quote(paths.relative(target, folder))

        text = with_links(form.files[page].decode(), relinked)
        return replace(form, files={**form.files, page: text.encode()})

    def _kept_from_others(self, form: Form) -> Iterator[Form]:
        """Vary a rule's page so that another reader of its folder passes it over."""
        page = page_of(form) if self._source.primitive.kind in TEXT_KINDS else None
        for other in self._others:
            opt_out = other.rules.opt_out if other.rules and other.id != self._harness.id else None
            if page and opt_out and any(glob_matcher(one.pattern)(page) for one in other.places):
                fields, body, _ = parted(form.files[page].decode())
                text = frontmatter.join(fields | dict([opt_out]), body)
                yield replace(form, files={page: text.encode()}, intrusion=form.intrusion + 1)

    def _plainer_skills(self) -> Iterator[Form]:
        """Offer a skill without its vendor's frontmatter, and a user-only skill as a command."""
        skill, root = self._source.primitive, self._root
        losses = tuple(dropped(skill))
        plain = skill.rewritten(fields={})
        options = [plain] if skill.fields else []
        if skill.is_manual:
            folder = paths.relative(paths.parent(self._source.path), root)
            where = f"The files that this names are in `{folder}/`.\n\n" if plain.files else ""
            options.append(replace(plain, kind=Kind.PROMPT, files={}, body=where + skill.body))
        for option in options:
            becomes = ("it becomes a command",) if option.kind is Kind.PROMPT else ()
            for form in self._translations(option):
                lost = (*form.losses, *losses, *becomes)
                yield replace(form, losses=lost, intrusion=form.intrusion + WORKAROUND)

    def _translations(self, variant: Primitive | None = None) -> Iterator[Form]:
        primitive, owner = variant or self._source.primitive, self._source.resident.owner
        for form in forms_of(self._harness.id, primitive):
            if form.intrusion >= RETIRED or form.needs_its_files or not form.paths:
                continue
            if primitive.kind in TEXT_KINDS:
                has_imports = FROM_ROOT in primitive.body and self._harness.expands_imports
                yield self._in_present_settings(with_working_imports(form) if has_imports else form)
            else:
                yield self._in_present_settings(_below(paths.relative(owner, self._root), form))

    def _in_present_settings(self, form: Form) -> Form:
        """Keep a harness's settings in one file, whichever of its names the project uses."""
        files = self._ways.settings_files()
        moved = (replace(s, file=files[0]) if s.file in files else s for s in form.settings)
        return replace(form, settings=tuple(moved))

    def _marked(self, form: Form) -> Form:
        source, digest = paths.relative(self._source.path, self._root), self._source.digest
        blocks = (
            replace(block, text=generated.marked_block(block.text, source, digest))
            for block in form.blocks
        )
        files = dict(form.files)
        if page := page_of(form):
            others = (
                (paths.relative(n, paths.parent(page)), d) for n, d in files.items() if n != page
            )
            bundle = {name: data for name, data in others if copies.is_bundled(name)}
            text = generated.marked_file(page, files[page].decode(), source, digest, bundle)
            files[page] = text.encode()
        return replace(form, files=files, blocks=tuple(blocks))

    def is_free(self, form: Form) -> bool:
        """Say whether a form only adds, and replaces no file, link or setting that is there."""
        tree = self._tree
        for name in form.paths:
            path = paths.join(self._root, name)
            # Even a dangling link is the user's: its target may be on another branch.
            if tree.landing_place(path) != path or tree.is_link(path):
                return False
            if generated.is_generated(tree.text(path) or ""):
                return False
        page = page_of(form)
        whole = paths.parent(page) if page and is_skill_file(page) else page
        if whole and self._holds_anything(paths.join(self._root, whole)):
            return False
        return not any(map(self._is_taken, form.settings))

    def _holds_anything(self, path: str) -> bool:
        if not self._tree.is_folder(path):
            return self._tree.entry(path) is not None
        names = (paths.relative(file, path) for file in self._tree.walk(path))
        return any(leaks.why_left_out(name) != leaks.CLUTTER for name in names)

    def _is_taken(self, setting: Setting) -> bool:
        table = copies.settings_at(self._tree, paths.join(self._root, setting.file))
        present = dig(table, *setting.keys)
        is_free = present in (None, setting.value) or self._ways.is_outgrown(setting, present)
        return not (setting.is_item or is_free)


def page_of(form: Form) -> str | None:
    """Return the file of a form that carries the marker: its only one, or its SKILL.md."""
    pages = sorted(filter(is_skill_file, form.files), key=len) or list(form.files)
    return pages[0] if pages else None


def _below(folder: str, form: Form) -> Form:
    files = {f"{folder}/{name}": data for name, data in form.files.items()}
    return replace(form, files=files) if folder else form


def _is_same_page(one: str, other: str) -> bool:
    with suppress(WhyloadError):
        (fields, body, _), (other_fields, other_body, is_strict) = parted(one), parted(other)
        return (fields, body.strip()) == (other_fields, other_body.strip()) and (
            is_strict or not fields
        )
    return False
