"""The scratch folder that a harness runs in, and the few variables that it gets."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from whyload import paths
from whyload.probe.process import uninterrupted
from whyload.tree import Executable, Link

Files = Mapping[str, bytes | Link]

# What a program needs in order to start at all. Everything else may be a credential.
_NEEDED = (
    *("PATH", "LANG", "LC_*", "USER", "LOGNAME", "SHELL", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PROGRAMFILES*", "USERNAME"),
    *("VOLTA_HOME", "ASDF_DIR", "ASDF_DATA_DIR", "MISE_DATA_DIR"),
)


@contextmanager
def scratch_folder() -> Iterator[str]:
    folder = paths.from_native(os.path.realpath(tempfile.mkdtemp(prefix="whyload-")))
    try:
        yield folder
    finally:
        with uninterrupted():
            _remove(folder)


def _remove(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for parent, folders, files in os.walk(folder):  # what is left was made read-only
        for path in (Path(parent, name) for name in [*folders, *files]):
            with suppress(OSError):
                if not path.is_symlink():
                    path.chmod(stat.S_IRWXU)
    shutil.rmtree(folder, ignore_errors=True)


def matching(variables: Mapping[str, str], patterns: Iterable[str]) -> dict[str, str]:
    patterns = list(patterns)
    return {n: v for n, v in variables.items() if any(fnmatchcase(n, p) for p in patterns)}


def base_variables(given: Mapping[str, str], box: str, home: str) -> dict[str, str]:
    temporary = paths.child(box, ".tmp")
    os.makedirs(temporary, exist_ok=True)
    variables = matching(given, _NEEDED) | {
        **dict.fromkeys(["HOME", "USERPROFILE"], os.path.normpath(home)),
        **dict.fromkeys(["TMPDIR", "TEMP", "TMP"], os.path.normpath(temporary)),
        "TERM": "dumb",
        "DO_NOT_TRACK": "1",
        "GIT_ALLOW_PROTOCOL": "file",  # ssh would pass the proxy by, and use the real keys
        "GIT_CEILING_DIRECTORIES": paths.parent(box),
    }
    if os.name == "nt":
        variables["APPDATA"] = os.path.normpath(f"{home}/AppData/Roaming")
        variables["LOCALAPPDATA"] = os.path.normpath(f"{home}/AppData/Local")
    return variables


def proxy_variables(url: str) -> dict[str, str]:
    """Send all that is not for loopback to the scripted model, which refuses it."""
    proxies = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1,localhost"}
    return proxies if os.name == "nt" else proxies | {n.lower(): v for n, v in proxies.items()}


def lay_out(files: Files, folders: Iterable[str]) -> None:
    """Links come last, so that nothing is written through one."""
    folders = list(folders)
    for folder in [*folders, *map(paths.parent, files)]:
        os.makedirs(folder, exist_ok=True)
    for path, content in files.items():
        if isinstance(content, bytes):
            Path(path).write_bytes(content)
            if isinstance(content, Executable):
                os.chmod(path, stat.S_IRWXU)
    for path, content in files.items():
        if isinstance(content, Link):
            is_folder = os.path.isdir(paths.join(paths.parent(path), content.target))
            os.symlink(content.target, path, target_is_directory=is_folder)
    for folder in folders:
        if paths.name(folder) == ".git":
            _start_repository(Path(folder))


def _start_repository(folder: Path) -> None:
    """Start an empty repository, with none of the real one's remotes, hooks or helpers."""
    for name in ("objects", "refs/heads"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for record in [folder, *folder.glob("worktrees/*"), *folder.glob("modules/*")]:
        if record.is_dir() and not (record / "HEAD").exists():
            (record / "HEAD").write_bytes(b"ref: refs/heads/main\n")
    (folder / "config").write_bytes(b"[core]\n\trepositoryformatversion = 0\n")
