"""The spellings of a dependency, and the one identity that they share."""

import posixpath
import re
from urllib.parse import quote

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.regexes import regex

PRIMITIVE_ENDINGS = (".prompt.md", ".instructions.md", ".agent.md")
GIT_SPELLING = "name its git repository instead: owner/repo, owner/repo/folder#REF or a git URL"

GITHUB, _AZURE = "github.com", "dev.azure.com"
HOST_VARIABLE = "GITHUB_HOST"
_GITHUB_TENANTS, _AZURE_TENANTS = ".ghe.com", ".visualstudio.com"
# Where groups nest, the first of these shows that the repository's name has ended.
_USUAL_FOLDER = regex(r"\..+|prompts|instructions|agents|chatmodes|collections")
_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*)"
_USER = r"(?P<user>\w[^@/\s]*)@"
_URL = regex(rf"(?P<scheme>https?|ssh)://(?:{_USER})?{_HOST}(?P<port>:\d+)?/(?P<path>[^\s?]+)")
_SCP = regex(rf"{_USER}{_HOST}:(?P<path>[\w~/][^\s?]*)")
_CREDENTIAL = regex(r":|^(gh[a-z]_|github_pat_|glpat-)|^[A-Za-z0-9]{40,}$")  # as a URL's user
_WITH_PASSWORD = regex(rf"(?:^|://)[^/@\s]*:[^/\\\s]+@{_HOST}(?::\d+)?/")
_WITH_USER = regex(rf"(?:^|://)(?P<user>[\w-]+)@{_HOST}(?::\d+)?/")
_NAME = regex(r"~?\w[\w.%~+-]*|\.\w[\w.-]*")
_PAGE = regex(
    rf"(?P<repository>https?://{_HOST}(?::\d+)?/(?:[^?#]+?(?=/-/)|[^/?#]+/[^/?#]+))(?:/-)?"
    r"/(?:tree|blob|raw)/(?P<page>[^?#]+)(?<!\.git)(?:[?#].*)?"
)
_LOCAL = regex(r"\.\.?([/\\]|$)|/|~[/\\]|[A-Za-z]:[/\\]")


class Source(Struct, frozen=True):
    """Where a package is: a folder or file in a git repository, or with no `url`, on this disk."""

    id: str
    url: str | None = None
    path: str = ""

    @property
    def name(self) -> str:
        return paths.name(self.id).partition(".")[0] or paths.name(self.id)

    @property
    def repository(self) -> str:
        """Return the id of its repository. A folder on this disk is its own."""
        return self.id.removesuffix(f"/{self.path}") if self.url and self.path else self.id

    @property
    def spelling(self) -> str:
        """Spell it for the command line. Where groups nest, .git shows where its folder starts."""
        repository = self.repository if self.url else ""
        if not self.path or not re.match(r"[\w-]+\.[^/]+/(?!.*_git/)", repository):
            return self.id
        return f"{repository}.git/{self.path}"

    def at(self, path: str) -> "Source":
        """Another folder of the same repository."""
        inner = posixpath.normpath(path.replace("\\", "/")).removeprefix("./")
        inner = "" if inner == "." else inner
        if inner.startswith("/") or inner.split("/")[0] == ".." or re.search(r"[\0-\x1f]", inner):
            raise WhyloadError(f"the path {path!r} leaves its repository", "keep it inside")
        return Source(f"{self.repository}/{inner}" if inner else self.repository, self.url, inner)


class Hosts(Struct, frozen=True):
    """These decide on which host a bare owner/repo is."""

    named: str = ""  # the value of GITHUB_HOST
    locked: frozenset[str] = frozenset()  # the repositories that the lock pins
    kept: tuple[str, ...] = ()  # the hosts that were the default when they were locked

    @property
    def default(self) -> str:
        host = self.named.strip().lower().removeprefix("https://").rstrip("/")
        if host and not re.fullmatch(rf"{_HOST}(:\d+)?", host):
            raise WhyloadError(f"{HOST_VARIABLE} is no host name", "set it to one, or unset it")
        return host or next(iter(self.kept), GITHUB)

    def of(self, names: list[str]) -> str:
        """A repository stays on the host where it was locked, whatever is set on this machine."""
        repository = "/".join(names[:2])
        pinned = (h for h in (*self.kept, GITHUB) if _identity(h, repository) in self.locked)
        return next(pinned, None) or self.default


NO_HOSTS = Hosts()


def is_short(written: str) -> bool:
    """Say whether the spelling of a git dependency names no host."""
    return bool(re.fullmatch(r"[\w-]+/[^:]*", written))


def host_of(url: str) -> str:
    found = _URL.fullmatch(url)
    return (found["host"] + (found["port"] or "")).lower() if found else ""


def repository_of(url: str) -> str:
    """Return the id of the repository at a URL, or the URL itself if its shape is unknown."""
    found = _URL.fullmatch(url) or _SCP.fullmatch(url)
    return _identity(_host_and_port(found), found["path"]) if found else url


def browser_parts(written: str) -> tuple[str, str] | None:
    """Split the address of a folder's or a file's page into its repository and the rest."""
    found = _PAGE.fullmatch(written)
    return (f"{found['repository'].removesuffix('.git')}.git", found["page"]) if found else None


def is_local(written: str) -> bool:
    return bool(_LOCAL.match(written))


def local_source(path: str, project: str, home: str) -> Source:
    """`path` is absolute. The identity is the same in every clone of the project."""
    is_near = paths.is_within(path, paths.parent(project)) or not paths.is_within(path, home)
    shown = paths.relative(path, project) if is_near else f"~/{paths.relative(path, home)}"
    return Source(shown if shown.startswith(("..", "~/")) else f"./{shown}", None, path)


def git_source(written: str, *, allow_insecure: bool = False, hosts: Hosts = NO_HOSTS) -> Source:
    """Only known shapes pass, so that no text becomes an option or a remote helper for git."""
    if written.startswith("file://") or paths.is_absolute(written):
        location = "/" + written.removeprefix("file://").strip("/")
        return Source(f"file://{location.removesuffix('.git')}", f"file://{location}")
    refuse_password(written)
    if browser_parts(written):
        hint = "pass it to `whyload install`, which writes its git, ref and path here"
        raise WhyloadError(f"{written} is the address of a page, and not of a repository", hint)
    if found := _URL.fullmatch(written) or _SCP.fullmatch(written):
        return _from_url(found, allow_insecure)
    if re.fullmatch(r"[\w.-]+@[\w./-]+(#.*)?", written):
        hint = "pass it to `whyload install`, which writes the plugin's owner/repo and path here"
        raise WhyloadError(f"{written} is a marketplace entry, which apm.yml cannot hold", hint)
    return _from_shorthand(written, hosts)


def refuse_password(written: str) -> None:
    """Call this first, since the error for an address of no known shape repeats the address."""
    if found := _WITH_PASSWORD.search(written):
        raise _holds_login(found["host"])
    for found in _WITH_USER.finditer(written):
        if _CREDENTIAL.search(found["user"]):
            raise _holds_login(found["host"])


def _holds_login(host: str) -> WhyloadError:
    hint = "it would be copied to the lock; let a git credential helper supply it"
    return WhyloadError(f"the URL for {host} holds a password or token", hint)


def checked_ref(ref: str) -> str:
    if ref.startswith("-") or re.search(r"[\0-\x1f:\\]", ref):
        raise WhyloadError(f"{ref!r} is no tag, branch, commit or range", "correct the ref")
    return ref


def _from_url(found: re.Match[str], allow_insecure: bool) -> Source:
    parts = found.groupdict()
    if parts.get("scheme") == "http" and not allow_insecure:
        hint = "use https://, or set allow_insecure: true and pass --allow-insecure"
        raise WhyloadError(f"{found['host']} is reached by plain http", hint)
    if _CREDENTIAL.search(found["user"] or ""):
        raise _holds_login(found["host"])
    return Source(_identity(_host_and_port(found), found["path"]), found[0])


def _host_and_port(found: re.Match[str]) -> str:
    parts = found.groupdict()
    return found["host"] + ("" if parts.get("scheme") == "ssh" else parts.get("port") or "")


def _from_shorthand(written: str, hosts: Hosts) -> Source:
    names = written.strip("/").split("/")
    has_host = re.fullmatch(rf"{_HOST}(:\d+)?", names[0]) and re.search(r"[.:]", names[0])
    host = names.pop(0).lower() if has_host else hosts.of(names)
    is_azure = host == _AZURE or host.endswith(_AZURE_TENANTS)
    if is_azure:
        length = names.index("_git") + 2 if "_git" in names[:-1] else 2 + (host == _AZURE)
        repository = [quote(name, safe="%+") if " " in name else name for name in names[:length]]
    else:
        length = _length_of_repository(host, names, hosts) if has_host else 2
        repository = names[:length]
    if len(repository) < 2 or not all(map(_NAME.fullmatch, repository)):
        hint = "write owner/repo, owner/repo/folder#REF, a git URL, or ./folder"
        raise WhyloadError(f"{written!r} is not a dependency", hint)
    if is_azure and "_git" not in repository:
        repository.insert(-1, "_git")
    path = "/".join(repository).removesuffix(".git")
    url = f"https://{host}/{path}{'' if is_azure else '.git'}"
    return Source(_identity(host, path), url).at("/".join(names[length:]) or ".")


def _length_of_repository(host: str, names: list[str], hosts: Hosts) -> int:
    """GitHub has owner/repo. Elsewhere groups nest, so a folder needs a sign of where it starts."""
    if host == GITHUB or host.endswith(_GITHUB_TENANTS):
        return 2
    is_file = names[-1].endswith(PRIMITIVE_ENDINGS) if names else False
    is_github = host in (hosts.default, *hosts.kept) and "gitlab" not in host
    if _identity(host, "/".join(names)) in hosts.locked:
        return len(names)
    if is_github or (is_file and _identity(host, "/".join(names[:2])) in hosts.locked):
        return 2
    for length, name in enumerate(names[1:], 2):
        if name.endswith(".git"):
            return length
        if is_file and length < len(names) and _USUAL_FOLDER.fullmatch(names[length]):
            return length
    return max(2, len(names) - is_file)


def _identity(host: str, path: str) -> str:
    name = path.strip("/").removesuffix(".git")
    return name.lower() if host.lower() == GITHUB else f"{host.lower()}/{name}"
