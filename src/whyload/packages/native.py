"""Read a harness's own file in a package's terms, so that it means the same from another place."""

import json
import re
from collections.abc import Set
from urllib.parse import quote, unquote

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.errors import ParseError, WhyloadError
from whyload.formats import frontmatter
from whyload.formats.outline import prose_lines
from whyload.formats.settings import parse_toml
from whyload.globs import from_root
from whyload.harnesses import page_of_toml
from whyload.model import Decision, Kind, Status, Tier
from whyload.packages.pages import USER_ONLY, parted, with_links
from whyload.regexes import regex
from whyload.spec.forms import FROM_ROOT
from whyload.spec.harness import Harness
from whyload.spec.versions import bare_id

_IMPORT = regex(r"(?<!\S)@(\S*\w)")


class NativeReader:
    """Reads the files of `harness` below `base`. The `carried` files arrive by themselves."""

    def __init__(
        self, workspace: Workspace, harness: Harness, base: str, carried: Set[str]
    ) -> None:
        self._workspace, self._tree, self._base = workspace, workspace.tree, base
        self._harness, self._carried = harness, carried

    def standalone(self, path: str, body: str) -> str:
        """Return text that can move: its links and imports start at the project root."""
        folder = paths.parent(self._tree.resolve(path) or path)

        def from_the_root(link: str) -> str:
            target = paths.join(folder, unquote(link))
            return quote(self._name(target)) if self._tree.exists(target) else link

        def rewritten(line: str) -> str:
            return _IMPORT.sub(lambda found: self._import(folder, found), line)

        prose = prose_lines(body) if self._harness.expands_imports else ()
        changed = {number: rewritten(line) for number, line in prose if "@" in line}
        lines = enumerate(body.split("\n"), 1)
        kept = [changed.get(n, line) for n, line in lines if n not in changed or changed[n].strip()]
        return with_links("\n".join(kept), from_the_root)

    def _import(self, folder: str, found: re.Match[str]) -> str:
        """A file that is carried is only named from now on. Any other is still imported."""
        target = paths.join(folder, found[1])
        if found[1].startswith(("~", "/")) or not paths.is_within(target, self._base):
            return found[0]
        if self._tree.resolve(target) in self._carried:
            return "" if found.string.strip() == found[0] else self._name(target)
        # A file that git ignores may be missing here, and there for a colleague.
        is_personal = paths.suffix(target) in (".md", ".txt") and self._workspace.unshared([target])
        return (
            FROM_ROOT + self._name(target)
            if self._tree.is_file(target) or is_personal
            else found[0]
        )

    def _name(self, path: str) -> str:
        return paths.relative(path, self._base)

    def callable_page(self, decision: Decision, text: str) -> str:
        """Return an agent or a command as Markdown with frontmatter."""
        page = self._from_toml(text) if decision.path.endswith(".toml") else text
        check_header(page)
        if decision.kind is not Kind.AGENT and decision.status is Status.ELIGIBLE:
            fields, body, _ = parted(page)  # a package's prompt is the user's, unless it says so
            page = frontmatter.join({**fields, USER_ONLY: False}, body)
        return page

    def _from_toml(self, text: str) -> str:
        """Keys without a counterpart stay, so that their loss is named."""
        table = json.loads(json.dumps(parse_toml(text), default=str))  # TOML's dates become text
        return frontmatter.join(*page_of_toml(bare_id(self._harness.id), table))


def check_header(text: str) -> None:
    """A lenient harness may load what cannot be translated."""
    try:
        parted(text)
    except ParseError as error:
        raise WhyloadError(f"repair its frontmatter first (line {error.line}: {error})") from error


def apply_to(decision: Decision, owner: str) -> str:
    """`owner` is the folder that the patterns start from."""
    patterns = decision.scope.patterns if decision.scope else ()
    is_negated = any(pattern.startswith("!") for pattern in patterns)
    if is_negated or decision.tier not in (Tier.ALWAYS, Tier.SCOPED):
        raise WhyloadError("no applyTo can say when it loads")
    # Dialects share no way to escape, so a folder such as app/[id] is matched by wildcards.
    folder = re.sub(r"[][{},*\\!#]|^\s", "?", owner)
    return ",".join(f"{folder}/{glob}".lstrip("/") for glob in from_root(patterns) or ["**"])
