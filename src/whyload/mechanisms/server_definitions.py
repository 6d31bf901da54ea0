"""How to reach an MCP server, in one form for every harness, and the fingerprint of that."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any

from msgspec import Struct

from whyload.formats.settings import Table, strings, table_at
from whyload.regexes import regex

# ${NAME}, ${NAME:-default}, ${env:NAME}, {env:NAME} and $NAME:
VARIABLE = (
    r"(?:\$\{(?:env:)?|\{env:)(?P<name>[^{}]{1,200}?)(?::-(?P<default>[^{}]*))?\}"
    r"|\$(?P<bare>[A-Za-z_]\w*)"
)
SECRET_WORD = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credentials?|authorization|cookie|signature|key"
    r"|(?<![a-z])(?:auth|pass|pat|pwd|sig|bearer))"
)
SECRET_OPTION = rf"(?i)--?[\w-]*{SECRET_WORD}"

_HIDDEN = "*"
_SECRET_VALUE = regex(rf"(?i)({SECRET_WORD}[\"']?\s*[=:]\s*|--[\w-]*{SECRET_WORD}\s+)[^&;]+")
_URL = regex(r"(?P<scheme>\w{1,20}://)(?:[^/\s]*@)?(?P<rest>\S*)")
_TOKEN_IN_A_URL = regex(r"(?<=[/=])(?=[\w%+-]*\d)(?=[\w%+-]*[A-Za-z])[\w%+-]{20,}")
_PAIR_OPTIONS = ("-e", "--env", "-H", "--header")  # the next argument is a name and its value


class Transport(StrEnum):
    STDIO = "stdio"
    HTTP = "http"
    SSE = "sse"


class Definition(Struct, frozen=True, kw_only=True):
    """Its strings are as written, with their variables unexpanded."""

    transport: Transport
    command: str = ""
    args: tuple[str, ...] = ()
    cwd: str = ""
    env: Mapping[str, str] = {}
    url: str = ""
    headers: Mapping[str, str] = {}

    def without_secrets(self) -> list[str]:
        """Give its address or its command line, in words that are safe to compare and to print."""
        is_local = self.transport is Transport.STDIO
        return _comparable([self.command, *self.args] if is_local else [self.url])

    def fingerprint(self, origin: str) -> str:
        """Tell servers apart without any secret, since a short one can be found from its hash.

        `origin` names the folder or the plugin that a command's relative paths belong to.
        """
        parts: list[object] = [self.without_secrets()]
        if self.transport is Transport.STDIO:
            cwd = self.cwd.removeprefix("./") or "."
            parts = [origin, self.without_secrets(), _comparable([cwd])]
        parts += [sorted(self.env), sorted(name.lower() for name in self.headers)]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:12]


def definition_of(server: Table) -> Definition:
    """Read any harness's table. No two of them give one key different meanings."""
    url = next(iter(strings([server.get(key) for key in ("httpUrl", "url", "serverUrl")])), "")
    words = [*_words(server.get("command")), *_words(server.get("args"))]
    if url and not (server.get("command") and server.get("type") in (None, "stdio", "local")):
        transport = Transport.SSE if server.get("type") == "sse" else Transport.HTTP
        return Definition(transport=transport, url=url, headers=_headers(server))
    passed = {name: f"${{{name}}}" for name in strings(server.get("env_vars"))}
    return Definition(
        transport=Transport.STDIO,
        command="".join(words[:1]),
        args=tuple(words[1:]),
        cwd="".join(strings(server.get("cwd"))),
        env=passed | _pairs(server, "env") | _pairs(server, "environment"),
    )


def _comparable(words: Sequence[str]) -> list[str]:
    """Spell each variable in one way, without its default, and hide what may be a credential."""
    from whyload.privacy.credentials import redacted

    plain = [re.sub(VARIABLE, lambda v: f"${{{v['name'] or v['bare']}}}", word) for word in words]
    return [redacted(word, mark=_HIDDEN) for word in _without_named_secrets(plain)]


def _without_named_secrets(words: Sequence[str]) -> Iterator[str]:
    for before, word in zip(["", *words], words, strict=False):
        if re.fullmatch(SECRET_OPTION, before) and not word.startswith("--"):
            yield _HIDDEN
        elif before in _PAIR_OPTIONS and (pair := re.match(r"[\w-]+[=:]", word)):
            yield pair[0] + _HIDDEN
        else:
            yield _SECRET_VALUE.sub(rf"\1{_HIDDEN}", _URL.sub(_without_login, word))


def _without_login(url: re.Match[str]) -> str:
    return url["scheme"] + _TOKEN_IN_A_URL.sub(_HIDDEN, url["rest"])


def _headers(server: Table) -> dict[str, str]:
    headers = _pairs(server, "headers") | _pairs(server, "http_headers")
    headers |= {key: f"${{{name}}}" for key, name in _pairs(server, "env_http_headers").items()}
    for name in strings(server.get("bearer_token_env_var")):
        headers["Authorization"] = f"Bearer ${{{name}}}"
    return headers


def _words(value: Any) -> list[str]:
    return [str(word) for word in (value if isinstance(value, list) else strings(value))]


def _pairs(server: Table, key: str) -> dict[str, str]:
    return {name: str(value) for name, value in table_at(server, key).items()}
