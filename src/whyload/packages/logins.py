"""Run git against a remote that may want a login: with a token, then git's own, then by asking.

Fetches run side by side, so each first runs with every prompt switched off. One that is turned
away runs again alone, and may then ask.
"""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

from whyload.errors import WhyloadError
from whyload.packages.host_tokens import Access, access_to, https_host
from whyload.regexes import regex
from whyload.tree.git import git
from whyload.wording import series

_TOKEN = "WHYLOAD_GIT_TOKEN"
_TURNED_AWAY = regex(
    r"could not read (Username|Password)|unable to get password|Authentication failed"
    r"|Permission denied[ ,]|Host key verification failed|returned error: (30\d|40[13])"
    r"|[Rr]epository .*not found"
)
_MOVED = regex(r"returned error: 30\d")
_ASKER = regex(r"could not read Username for '(https?://[^/']+)")
_IN_ENGLISH = {"LANGUAGE": "en"}  # since git's errors are read here
_NO_TERMINAL = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
# OpenSSH then asks this program and not the terminal, even behind a wrapper that takes no option.
_NO_SSH_PROMPT = {"SSH_ASKPASS": "false", "SSH_ASKPASS_REQUIRE": "force"}
_OPENSSH = regex(r"""("[^"]*[/\\]|\S*[/\\])?ssh(\.exe)?"?(?= |$)""")


class LoginError(WhyloadError):
    """The remote turned every login away, so another request to it is of no use."""


class Logins:
    def __init__(self, variables: Mapping[str, str], has_terminal: bool) -> None:
        self._variables, self._has_terminal = variables, has_terminal
        self._declared: set[str] = set()
        self._turn = threading.Lock()
        self.before_prompt: Callable[[], None] = lambda: None

    def declare(self, urls: Iterable[str]) -> None:
        """Note the addresses that the user wrote, which are trusted more than a package's."""
        self._declared.update(filter(None, map(https_host, urls)))

    @property
    def is_asking(self) -> bool:
        return self._turn.locked()

    def run(self, folder: str, url: str, command: Sequence[str], settings: Sequence[str]) -> bytes:
        """Run a git command that reaches `url`, in the bare repository `folder`."""
        access = access_to(url, self._variables, self._declared)
        names = access.variables if access else ()
        name = next((one for one in names if self._variables.get(one, "").strip()), None)
        token = self._variables[name].strip() if name else ""
        refusals: list[str] = []

        def attempt(variables: Mapping[str, str], more: Sequence[str] = ()) -> bytes | None:
            try:
                options = (*settings, *more)
                return git(folder, *command, bare=True, settings=options, variables=variables)
            except WhyloadError as error:
                said = str(error).replace(token, f"${name}") if token else str(error)
                if not (_TURNED_AWAY.search(said) or said.endswith(": ")):  # or was interrupted
                    raise WhyloadError(said, error.hint) from None
                refusals.append(said)
                return None

        silent = {**self._unattended, **_NO_SSH_PROMPT, "GIT_ASKPASS": ""}
        output = None
        if access and token.isprintable() and token:
            output = attempt({**silent, _TOKEN: token}, _offering_token(access))
        if output is None:
            output = attempt(silent)
        if output is None:
            output = self._alone(attempt)
        if output is None:
            raise LoginError(refusals[0 if token else -1], _advice(access, name, refusals[0]))
        return output

    def _alone(self, attempt: Callable[[Mapping[str, str]], bytes | None]) -> bytes | None:
        """Without a terminal, only a program that the user has set up may answer for them."""
        with self._turn:
            if not self._has_terminal:
                is_scripted = self._variables.get("SSH_ASKPASS_REQUIRE") == "force"
                scripted = {**_IN_ENGLISH, **_NO_TERMINAL}
                return attempt(scripted if is_scripted else {**self._unattended, **_NO_SSH_PROMPT})
            self.before_prompt()
            output = attempt(_IN_ENGLISH)
            # Someone who has failed or pressed Ctrl-C is not asked again for each other package.
            self._has_terminal = output is not None
            return output

    @cached_property
    def _unattended(self) -> dict[str, str]:
        """BatchMode keeps ssh from trying an empty password where it may not ask for one."""
        question = ("config", "--default=", "core.sshCommand")
        ssh = (
            self._variables.get("GIT_SSH_COMMAND")
            or os.fsdecode(git(os.devnull, *question, bare=True)).strip()
            or ("" if self._variables.get("GIT_SSH") else "ssh")
        )
        variables = {**_IN_ENGLISH, **_NO_TERMINAL}
        if program := _OPENSSH.match(ssh):
            variables["GIT_SSH_COMMAND"] = f"{program[0]} -o BatchMode=yes{ssh[program.end() :]}"
        return variables


def _offering_token(access: Access) -> list[str]:
    """Make git take the token from its environment, once this very host has asked for a login.

    So a public repository never sees it, and nor does a host that `insteadOf` puts in its place.
    """
    origin = access.origin
    answer = f"printf 'username=%s\\npassword=%s\\n' {access.user} \"${_TOKEN}\""
    return [
        f"credential.{origin}.helper=",  # drops the user's helpers, which would store the token
        f'credential.{origin}.helper=!f() {{ test "$1" != get || {answer}; }}; f',
        # So that it does not depend on the versions of git and curl where a login goes next.
        f"http.{origin}.followRedirects=false",
    ]


def _advice(access: Access | None, tried: str | None, refusal: str) -> str:
    if access and tried and (asker := _ASKER.search(refusal)) and asker[1] != access.origin:
        return f"{tried} goes only to {access.origin}, and git was led to {asker[1]}; log in there"
    if tried and _MOVED.search(refusal):
        return f"it has moved, and {tried} follows no redirect; write its new address"
    if tried:
        return f"check the name, and that the token in {tried} is valid and may read it"
    if access:
        names = series(access.variables[:2], "or")
        return f"check the name; if it is private, log in to git or set {names}"
    return (
        "check the name, and that git can log in there without asking, or run this in a terminal; "
        "a token goes only to the host in GITHUB_HOST, GITLAB_HOST or ADO_HOST"
    )
