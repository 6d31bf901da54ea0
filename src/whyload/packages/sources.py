"""The spellings of a dependency, and the one identity that they share."""

import posixpath
import re

from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError

PRIMITIVE_ENDINGS = (".prompt.md", ".instructions.md", ".agent.md")
GIT_SPELLING = "name its git repository instead: owner/repo, owner/repo/folder#REF or a git URL"

_GITHUB, _AZURE = "github.com", "dev.azure.com"
_HOST = r"(?P<host>[A-Za-z0-9][A-Za-z0-9.-]*)"
_USER = r"(?P<user>\w[^@/\s]*)@"
_URL = re.compile(rf"(?P<scheme>https?|ssh)://(?:{_USER})?{_HOST}(?P<port>:\d+)?/(?P<path>[^\s?]+)")
_SCP = re.compile(rf"{_USER}{_HOST}:(?P<path>[\w~/][^\s?]*)")
_CREDENTIAL = re.compile(r":|^(gh[a-z]_|github_pat_|glpat-)|^[A-Za-z0-9]{40,}$")  # as a URL's user
_NAME = re.compile(r"\w[\w.%~+-]*|\.\w[\w.-]*")
_LOCAL = re.compile(r"\.\.?([/\\]|$)|/|~[/\\]|[A-Za-z]:[/\\]")


class Source(Struct, frozen=True):
    """Where a package is: a folder or file in a git repository, or with no `url`, on this disk."""

    id: str
    url: str | None = None
    path: str = ""

    @property
    def name(self) -> str:
        return paths.name(self.id).partition(".")[0] or paths.name(self.id)

    def at(self, path: str) -> "Source":
        """Another folder of the same repository."""
        inner = posixpath.normpath(path.replace("\\", "/")).removeprefix("./")
        inner = "" if inner == "." else inner
        if inner.startswith("/") or inner.split("/")[0] == ".." or re.search(r"[\0-\x1f]", inner):
            raise WhyloadError(f"the path {path!r} leaves its repository", "keep it inside")
        repository = self.id.removesuffix(f"/{self.path}") if self.path else self.id
        return Source(f"{repository}/{inner}" if inner else repository, self.url, inner)


def is_local(written: str) -> bool:
    return bool(_LOCAL.match(written))


def local_source(path: str, project: str, home: str) -> Source:
    """`path` is absolute. The identity is the same in every clone of the project."""
    is_near = paths.is_within(path, paths.parent(project)) or not paths.is_within(path, home)
    shown = paths.relative(path, project) if is_near else f"~/{paths.relative(path, home)}"
    return Source(shown if shown.startswith(("..", "~/")) else f"./{shown}", None, path)


def git_source(written: str, *, allow_insecure: bool = False) -> Source:
    """Only known shapes pass, so that no text becomes an option or a remote helper for git."""
    if written.startswith("file://") or paths.is_absolute(written):
        location = "/" + written.removeprefix("file://").strip("/")
        return Source(f"file://{location.removesuffix('.git')}", f"file://{location}")
    if found := _URL.fullmatch(written) or _SCP.fullmatch(written):
        return _from_url(found, allow_insecure)
    if re.fullmatch(r"[\w.-]+@[\w./-]+(#.*)?", written):
        raise WhyloadError(
            f"{written} is a marketplace entry, which is not supported", GIT_SPELLING
        )
    return _from_shorthand(written)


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
        hint = "it would be copied to the lock; let a git credential helper supply it"
        raise WhyloadError(f"the URL for {found['host']} holds a password or token", hint)
    port = "" if parts.get("scheme") == "ssh" else parts.get("port") or ""
    return Source(_identity(found["host"] + port, found["path"]), found[0])


def _from_shorthand(written: str) -> Source:
    names = written.strip("/").split("/")
    has_host = re.fullmatch(rf"{_HOST}(:\d+)?", names[0]) and re.search(r"[.:]", names[0])
    host = names.pop(0).lower() if has_host else _GITHUB
    length = {_GITHUB: 2, _AZURE: 4 if "_git" in names else 3}.get(host, len(names))
    if written.endswith(PRIMITIVE_ENDINGS):
        length = 2 if host != _AZURE else length
    repository = names[:length]
    if len(repository) < 2 or not all(map(_NAME.fullmatch, repository)):
        hint = "write owner/repo, owner/repo/folder#REF, a git URL, or ./folder"
        raise WhyloadError(f"{written!r} is not a dependency", hint)
    if host == _AZURE and "_git" not in repository:
        repository.insert(2, "_git")
    path = "/".join(repository).removesuffix(".git")
    url = f"https://{host}/{path}{'' if host == _AZURE else '.git'}"
    return Source(_identity(host, path), url).at("/".join(names[length:]) or ".")


def _identity(host: str, path: str) -> str:
    name = path.strip("/").removesuffix(".git")
    return name.lower() if host.lower() == _GITHUB else f"{host.lower()}/{name}"
