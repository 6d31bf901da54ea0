"""Fill in a server's variables, as the harness does when it starts one."""

import os
import re
from collections.abc import Iterable

from msgspec.structs import replace

from whyload import paths
from whyload.engine.workspace import Workspace
from whyload.formats.hidden_text import spelt_out
from whyload.measure.secrecy import names_a_secret, secrets_in
from whyload.mechanisms.server_definitions import VARIABLE, Definition
from whyload.mechanisms.server_starting import PLUGIN_VARIABLES, PROJECT_VARIABLES
from whyload.mechanisms.servers import Server
from whyload.privacy.credentials import REDACTED, redacted
from whyload.regexes import regex

_REFERENCE = regex(rf"\{{file:(?P<file>[^{{}}]+)\}}|{VARIABLE}")
_SHORTEST_SECRET = 4
_MERE_WORDS = regex(r"[a-z]{1,12}(?:_[a-z]{1,12})*")


class Expansion:
    def __init__(self, workspace: Workspace, server: Server) -> None:
        self._workspace, self._server = workspace, server
        self.unset: set[str] = set()
        self._secrets: set[str] = set()
        env, written = workspace.env, server.definition
        folder = paths.join(env.root, server.folder or ".")
        given = dict.fromkeys(PLUGIN_VARIABLES, server.plugin.folder) if server.plugin else {}
        own = {"userHome": env.home, "/": os.sep, "pathSeparator": os.sep}
        self._variables = {
            **env.variables,
            **dict.fromkeys(PROJECT_VARIABLES, folder),
            **given,
            **own,
        }
        variables = {name: self._filled(value) for name, value in written.env.items()}
        headers = {name: self._filled(value) for name, value in written.headers.items()}
        self.definition: Definition = replace(
            written,
            command=self._filled(written.command),
            args=tuple(map(self._filled, written.args)),
            cwd=paths.join(folder, self._filled(written.cwd) or "."),
            env={**env.variables, "CLAUDE_PROJECT_DIR": folder, **given, **variables},
            url=self._filled(written.url),
            headers=headers,
        )
        self._secrets |= secrets_in(self.definition)

    def safe(self, said: str) -> str:
        """Take the secrets that the server was given out of what it, or an error, says."""
        return spelt_out(redacted(_without(self._secrets, said)))

    def safe_name(self, name: str) -> str:
        """Allow and deny lists need a tool's name, so a password such as `postgres` stays in it."""
        return _without((one for one in self._secrets if not _MERE_WORDS.fullmatch(one)), name)

    def _filled(self, text: str) -> str:
        return _REFERENCE.sub(self._value, text)

    def _value(self, found: re.Match[str]) -> str:
        name = found["name"] or found["bare"] or found["file"]
        value = self._read(name) if found["file"] else self._variables.get(name)
        if value and (found["file"] or names_a_secret(name)):
            self._secrets.add(value)
        if found["bare"] and value is None:
            return found[0]  # it may be a shell's own
        if value is None and found["default"] is None:
            self.unset.add(name)
        return value or found["default"] or ""

    def _read(self, written: str) -> str | None:
        folder = paths.parent(self._server.layer.path)
        if written.startswith("~/"):
            folder, written = self._workspace.env.home, written[2:]
        text = self._workspace.tree.text(paths.join(folder, written))
        return text and text.strip()


def _without(secrets: Iterable[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED) if len(secret) >= _SHORTEST_SECRET else text
    return text
