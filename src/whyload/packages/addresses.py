"""Parse what a user types after `install` into a source and a choice. Nothing is fetched."""

import posixpath
import re
from contextlib import suppress
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from whyload.errors import WhyloadError
from whyload.formats.settings import strings
from whyload.packages import versions
from whyload.packages.sources import GITHUB, browser_parts, git_source, is_local, refuse_password
from whyload.packages.store import Refs
from whyload.regexes import regex
from whyload.runs.naming import is_skill_file

_LISTED_KEYS = ("name", "marketplace", "version")
_WORD = r"\w[\w.-]*"
_PREFIXES = {"github": GITHUB, "gitlab": "gitlab.com"}
# git@host:path is SSH, so a colon after the @ must be that of a scheme or of a second user@host.
_OF_MARKETPLACE = regex(
    rf"(?P<plugin>{_WORD})@(?P<rest>(?:https?|ssh|file)://.+|{_WORD}@[\w.-]+:.+|[A-Za-z]:[/\\].*"
    r"|[^:@#]+(?:#.*)?)"
)
# A folder may have an @ in its name, so only the one right after a repository's name counts.
_OF_SKILL = regex(
    r"(?P<source>(?:git@[\w.-]+:|(?:https://)?(?:gitlab\.[\w.-]+/(?:[\w.-]+/)*|[\w-]+\.[\w.:-]+/))?"
    r"[\w.-]+/[\w.-]+)@(?P<skill>[^/#@]+)(?P<ref>#.*)?"
)
_ON_GITHUB = regex(r"github\.com/[^/]+/[^/]+/[^@].*")
_RAW = regex(r"(?:https://)?raw\.githubusercontent\.com/([^/]+/[^/]+)/(.+)")
_DIRECTORY = regex(r"(?:https://)?(?:www\.)?skills\.sh/([^/]+/[^/?#]+)(?:/([^/?#]+))?.*")
_STANDS_FOR_FOLDER = regex(
    r"(?i)(?:^|/)(?:(?:\.[\w-]+-plugin/|\.github/plugin/|\.agents/plugins/)?"
    r"(?:plugin|marketplace)\.json|gemini-extension\.json|apm\.yml|readme\.md)$"
)


class Address(Struct, frozen=True, kw_only=True):
    source: str = ""  # as apm.yml spells it, with any #REF
    page: str = ""  # from a browser: a ref and then a path, which only the remote's refs tell apart
    name: str | None = None  # after owner/repo@: a skill's, or else a plugin's or a ref's
    plugin: str | None = None  # of the marketplace at `source`
    marketplace: str | None = None  # by its name, in which case `source` holds at most a #REF


def parse_address(typed: str) -> Address:
    typed = typed.strip()
    if is_local(typed):
        return Address(source=typed)
    refuse_password(typed)
    typed = re.sub(rf"^(?!git@)({_WORD}@)github:", rf"\1{GITHUB}/", typed)
    if found := _OF_MARKETPLACE.fullmatch(typed):
        name, mark, ref = found["rest"].partition("#")
        if re.fullmatch(_WORD, name):
            return Address(source=mark + ref, plugin=found["plugin"], marketplace=name)
        return replace(parse_address(found["rest"]), plugin=found["plugin"])
    if found := _DIRECTORY.fullmatch(typed):
        return Address(source=f"{GITHUB}/{found[1]}", name=found[2] and unquote(found[2]))
    typed = _as_url(typed)
    if parts := browser_parts(typed):
        return Address(source=parts[0], page=unquote(parts[1]))
    if found := _OF_SKILL.fullmatch(typed):
        return Address(source=found["source"] + (found["ref"] or ""), name=found["skill"])
    return Address(source=typed)


def address_in_manifest(value: object) -> Address | None:
    """Read an item of apm.yml that holds an address, or APM's {name, marketplace, version}.

    Return None for a dependency in APM's own spelling, and for what is neither.
    """
    if isinstance(value, dict) and value.keys() <= {*_LISTED_KEYS}:
        plugin, market, version = ("".join(strings(value.get(key))) for key in _LISTED_KEYS)
        listed = Address(source=f"#{version}", plugin=plugin, marketplace=market)
        return listed if plugin and market else None
    if not isinstance(value, str) or is_local(written := value.strip()):
        return None
    with suppress(WhyloadError):
        git_source(written.partition("#")[0], allow_insecure=True)
        return None
    with suppress(WhyloadError):
        return address if (address := parse_address(written)) != Address(source=written) else None
    return None


def _as_url(typed: str) -> str:
    """Spell out a prefix, and drop what only a browser needs."""
    prefix, _, rest = typed.partition(":")
    if prefix in _PREFIXES and rest:
        return f"{_PREFIXES[prefix]}/{rest}"
    if found := _RAW.fullmatch(typed):
        return f"https://{GITHUB}/{found[1]}/blob/{found[2]}"
    typed = re.sub(r"^(https://)?www\.(?=git(hub|lab)\.com/)", "https://", typed)
    if _ON_GITHUB.fullmatch(typed) or "/-/" in typed.partition(":")[0]:
        return f"https://{typed}" if browser_parts(f"https://{typed}") else typed
    if typed.startswith("https://") and not browser_parts(typed):
        typed = re.sub(r"/?(\?.*|#readme)$|/$", "", typed)
        # Git takes no folder after a repository's URL, and the form without a scheme does.
        with_folder = _ON_GITHUB.fullmatch(typed.partition("#")[0].removeprefix("https://"))
        return typed.removeprefix("https://") if with_folder else typed
    return typed


def split_page(page: str, refs: Refs, repository: str) -> tuple[str, str]:
    """Split a browser's address into a ref and a path, at the longest ref that exists."""
    words = re.sub(r"^refs/(heads|tags)/", "", page).strip("/").split("/")
    lengths = range(len(words), 0, -1)
    known = refs.branches.keys() | refs.tags.keys()
    length = next((count for count in lengths if "/".join(words[:count]) in known), None)
    if length is None and words[0] != "HEAD" and not versions.is_commit(words[0]):
        hint = f"it has {', '.join([*refs.branches][:5] + [*refs.tags][-3:]) or 'none'}"
        raise WhyloadError(f"{repository} has no branch or tag at the start of {page}", hint)
    ref, path = "/".join(words[: length or 1]), "/".join(words[length or 1 :])
    path = posixpath.dirname(path) if is_skill_file(f"/{path}") else path
    return "" if ref == "HEAD" else ref, _STANDS_FOR_FOLDER.sub("", path)
