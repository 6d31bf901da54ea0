"""Say why a file may not be passed on."""

from functools import cached_property

from whyload import paths
from whyload.formats.gitignore import ignored_among, is_ignored
from whyload.privacy.credentials import first_line_with_credential
from whyload.regexes import regex
from whyload.tree import Tree

SECRET, IGNORED, OUTSIDE = "secrets", "ignored by git", "links or names that lead outside it"

_DATA = r"(json|jsonc|ya?ml|toml|ini|cfg|conf|properties|xml|csv|txt)"
_TEMPLATE = regex(r"[._-](example|sample|template|dist)(\.\w+)?$")
_DOTENV = regex(
    r"\.env([._~-].*)?|.*\.env(\.(local|dev|prod|test|stag)\w*)?|\.(envrc|flaskenv)"
    r"|env\.(local|dev(elopment)?|prod(uction)?|test|staging)"
)
_SECRET_FILE = regex(
    r"[._]netrc|\.(npmrc|pypirc|git-credentials|pgpass|htpasswd|dockercfg|s3cfg|vault-token)"
    r"|\.dev\.vars(\..*)?|id_(rsa|dsa|ed25519|ecdsa)([_-]\w+)?|kubeconfig"
    r"|.*\.(pem|key|ppk|p8|p12|pfx|jks|keystore|kdbx|tfstate)"
    rf"|\.?(credentials|secrets)|(.*[._-])?(credentials|creds|secrets?)(\.(local|dev|prod)\w*)?\.{_DATA}"
    r"|(client_secret|service[-_]?account).*\.json"
)
_SECRET_FOLDERS = {".ssh", ".aws", ".gnupg", ".kube", ".secrets", ".envs", ".git"}
_SETTINGS = regex(r".*\.(json|jsonc|ya?ml|toml|ini|cfg|conf|properties|tfvars)")


def is_secret(name: str) -> bool:
    """Say whether a relative path is by its name a dotenv file, a key or a store of logins."""
    *folders, file = name.lower().split("/")
    is_named_so = bool(_DOTENV.fullmatch(file) or _SECRET_FILE.fullmatch(file))
    return (is_named_so and not _TEMPLATE.search(file)) or not _SECRET_FOLDERS.isdisjoint(folders)


def credential_line(name: str, data: bytes) -> int | None:
    """Return the line of a literal credential in the file, if it has one."""
    text = data.replace(b"\0", b"").decode("latin-1")  # which reads UTF-16 and binary files too
    is_settings = bool(_SETTINGS.fullmatch(name.lower())) and not _TEMPLATE.search(name.lower())
    return first_line_with_credential(text, is_settings=is_settings)


def is_quotable(tree: Tree, root: str, path: str) -> bool:
    """Say whether a document that others read may quote from the file at `path`."""
    return not (tree.is_file(path) and Boundary(tree, root).objection(path, asks_git=False))


class Boundary:
    """A package's, a skill's or a project's folder, which has no link in its path."""

    def __init__(self, tree: Tree, folder: str, home: str | None = None) -> None:
        self._tree, self._folder, self._home = tree, folder, home

    def objection(self, path: str, *, asks_git: bool = True) -> str | None:
        """Say why the file may not leave, judged by its path and by where its links lead."""
        ends = {self._tree.landing_place(path), real := self._tree.resolve(path) or path}
        if not paths.is_within(real, self._folder):
            return OUTSIDE
        if any(is_secret(paths.relative(end, self._folder)) for end in {path, *ends}):
            return SECRET
        return IGNORED if asks_git and self._ignores(ends) else None

    def _ignores(self, files: set[str]) -> bool:
        tree, folder, repository = self._tree, self._folder, self._repository
        if not self._is_ignored_whole:
            return bool(ignored_among(tree, repository, files, self._home))
        # The user named this folder, so the rule that covers all of it says nothing of its files.
        # Its own rules still count, and so do those that would apply in any other folder.
        if any(is_ignored(tree, folder, file) for file in files):
            return True
        elsewhere = paths.child(repository, "whyload-any-folder")
        moved = {paths.child(elsewhere, paths.relative(file, folder)) for file in files}
        any_file = paths.child(elsewhere, "whyload-any-file")
        ignored = ignored_among(tree, repository, [any_file, *moved], self._home)
        return bool(ignored) and any_file not in ignored

    @cached_property
    def _repository(self) -> str:
        return self._tree.find_up(self._folder) or self._folder

    @cached_property
    def _is_ignored_whole(self) -> bool:
        return bool(ignored_among(self._tree, self._repository, [self._folder], self._home))
