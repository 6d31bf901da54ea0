"""Write one harness's file as an .apm/ source that means the same from its new place."""

from collections.abc import Set
from urllib.parse import quote, unquote

from whyload import paths
from whyload.edits import Plan
from whyload.edits.plan import content_at
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal
from whyload.formats import frontmatter
from whyload.formats.outline import body_of
from whyload.model import TEXT_KINDS, Candidate, Decision, Kind
from whyload.packages.native import NativeReader, apply_to, check_header
from whyload.packages.pages import parted, portable_name, with_links
from whyload.runs.naming import name_in
from whyload.spec.harness import Harness
from whyload.tree import Entry

_Files = dict[str, bytes]


class Translator:
    """It gives each source a name that is free in `plan`. The `moving` files become sources."""

    def __init__(
        self, plan: Plan, workspace: Workspace, harness: Harness, moving: Set[str]
    ) -> None:
        self._plan, self._tree, self._base = plan, plan.tree, plan.root
        self._reader = NativeReader(workspace, harness, plan.root, moving)

    def page(self, decision: Decision, candidate: Candidate | None, text: str) -> _Files:
        """Return one file, or none for an instruction that only imports others."""
        if decision.kind in TEXT_KINDS:
            return self._instruction(decision, candidate, text)
        return self._callable(decision, text)

    def skill(self, path: str, bundle: _Files) -> tuple[str, _Files]:
        """The source's folder and its files, from those of the skill by their names in its own."""
        text = bundle[paths.name(path)].decode("utf-8", "surrogateescape")
        check_header(text)
        # Whatever name the source gets, its links start at this depth.
        page = self._relinked(text, path, f".apm/skills/{portable_name(name_in(path))}/")
        files = bundle | {paths.name(path): page.encode("utf-8", "surrogateescape")}
        source = self._free(".apm/skills/{}", name_in(path), files) + "/"
        return source, {source + name: data for name, data in files.items()}

    def _name(self, path: str) -> str:
        return paths.relative(path, self._base)

    def _relinked(self, text: str, path: str, source: str) -> str:
        """Keep a SKILL.md as it is, but for links to what does not move along with the skills."""
        folder, home = paths.parent(path), paths.join(self._base, source)

        def from_home(link: str) -> str:
            target = paths.join(folder, unquote(link))
            moves = paths.is_within(target, paths.parent(folder))
            if moves or not self._tree.exists(target) or target == paths.join(home, unquote(link)):
                return link
            return quote(paths.relative(target, home))

        return with_links(text, from_home)

    def _free(self, pattern: str, name: str, files: _Files) -> str:
        """`files` are what is to go there, by their names in a folder, or one by no name."""
        for suffix in ("", *(f"-{number}" for number in range(2, 100))):
            free = pattern.format(portable_name(name) + suffix)
            path = paths.join(self._base, free)
            is_planned = any(paths.is_within(p, path) for p in self._plan.after)
            if not is_planned and (not self._tree.entry(path) or self._is_begun(path, files)):
                return free
        raise Refusal(f"no free name is left for {name}")

    def _is_begun(self, path: str, files: _Files) -> bool:
        """Say whether all at `path` is of `files`, as an earlier import would have left it."""
        tree = self._tree
        found = tree.walk(path) if tree.entry(path) is Entry.FOLDER else [path]
        wanted = {paths.join(path, name): data for name, data in files.items()}
        return all(file in wanted and content_at(tree, file) == wanted[file] for file in found)

    def _page_at(self, pattern: str, name: str, text: str) -> _Files:
        return {self._free(pattern, name, {"": text.encode()}): text.encode()}

    def _instruction(self, decision: Decision, candidate: Candidate | None, text: str) -> _Files:
        # In an instruction file, what looks like frontmatter is text to most harnesses.
        is_rule = decision.kind is Kind.RULE or bool(decision.scope)
        fields = parted(text)[0] if is_rule and text.startswith("---") else {}
        body = self._reader.standalone(decision.path, body_of(text) if is_rule else text)
        if not body.strip():
            return {}
        owner = self._name((candidate and candidate.owner) or decision.folder or self._base)
        header = {"description": fields.get("description"), "applyTo": apply_to(decision, owner)}
        is_named_by_folder = candidate and decision.kind is not Kind.RULE
        name = (owner or "project") if is_named_by_folder else name_in(decision.path)
        page = frontmatter.join(header, body)
        return self._page_at(".apm/instructions/{}.instructions.md", name, page)

    def _callable(self, decision: Decision, text: str) -> _Files:
        is_agent = decision.kind is Kind.AGENT
        pattern = ".apm/agents/{}.agent.md" if is_agent else ".apm/prompts/{}.prompt.md"
        page = self._reader.callable_page(decision, text)
        return self._page_at(pattern, decision.name or name_in(decision.path), page)
