"""Find the secrets that are written in a server's definition, without taking code for one."""

import re
from collections.abc import Callable, Mapping

from msgspec.structs import replace

from whyload.mechanisms.server_definitions import (
    SECRET_OPTION,
    SECRET_WORD,
    VARIABLE,
    Definition,
)
from whyload.regexes import regex

# A value ends where a shell would start something else, and a path is no secret.
_VALUE = r"(?![./~{[-])(?P<secret>[^\s\"'`;&|<>()$\\]+)"
_SCHEME = r"(?>(?:bearer|basic|token) )?+"
_IN_TEXT = regex(
    rf"(?i)(?:{SECRET_WORD}(?:=|[\"']?: *+)|--[\w-]{{0,60}}{SECRET_WORD} ++|(?=bearer ))"
    rf"[\"']?{_SCHEME}{_VALUE}"
)
_LOGIN = regex(r"://(?:[^\s/:@]*:)?(?P<secret>[^\s/`;|<>(){}\[\]]+)@")
_RANDOM = regex(r"(?<![\w%+-])(?P<secret>[\w%+-]{20,})(?![\w%+-]|\.\w)")
_UNBROKEN = regex(r"[A-Za-z0-9]{12,}")
_URL = regex(r"\b\w{1,20}://[^\s`;|<>()]+")
_WHOLE = regex(rf"(?is){_SCHEME}(?P<secret>.+)")
_DEFAULT = regex(r"\$\{(?P<name>\w+):-(?P<default>[^{}]+)\}")
_NO_LITERAL = regex(r"\$[({]|`|\{(?:env|file):|^(?:\.{0,2}|~)/|(?:^|[\s:])\$[A-Za-z_]\w*$")
_HEADER = regex(r"(?P<name>[\w-]+: *)(?P<value>.*)")

Hide = Callable[[str], str]


def names_a_secret(name: str) -> bool:
    return bool(re.search(rf"(?i){SECRET_WORD}$", name))


def secrets_in(definition: Definition) -> set[str]:
    found = set[str]()

    def note(secret: str) -> str:
        found.add(secret)
        return ""

    masked(definition, note)
    return found


def masked(definition: Definition, hide: Hide) -> Definition:
    """Put what `hide` returns in the place of each secret."""
    words = definition.args
    return replace(
        definition,
        args=tuple(
            _argument(before, word, hide) for before, word in zip(["", *words], words, strict=False)
        ),
        env=_variables(definition.env, hide),
        url=_in_text(definition.url, hide),
        headers={name: _whole(value, hide) for name, value in definition.headers.items()},
    )


def _variables(variables: Mapping[str, str], hide: Hide) -> dict[str, str]:
    return {
        name: _whole(value, hide)
        if names_a_secret(name) or (_RANDOM.fullmatch(value) and _is_random(value))
        else _in_text(value, hide)
        for name, value in variables.items()
    }


def _argument(before: str, word: str, hide: Hide) -> str:
    if re.fullmatch(SECRET_OPTION, before) and not word.startswith("-"):
        return _whole(word, hide)
    if before in ("-H", "--header") and (header := _HEADER.fullmatch(word)):
        return header["name"] + _whole(header["value"], hide)
    return _in_text(word, hide)


def _whole(value: str, hide: Hide) -> str:
    """Hide a value that stands where a secret does, unless it is a path, a variable or code."""
    if _NO_LITERAL.search(value):
        return _in_text(value, hide, is_secret=True)
    return _WHOLE.sub(lambda found: _replaced(found, hide), value)


def _in_text(text: str, hide: Hide, *, is_secret: bool = False) -> str:
    """If the text stands where a secret does, so does the default of any variable in it."""

    def in_default(found: re.Match[str]) -> str:
        default = found["default"]
        shown = _whole(default, hide) if is_secret or names_a_secret(found["name"]) else default
        return f"${{{found['name']}:-{shown}}}"

    def if_random(found: re.Match[str]) -> str:
        return _replaced(found, hide) if _is_random(found["secret"]) else found[0]

    def if_literal(found: re.Match[str]) -> str:
        is_reference = re.fullmatch(VARIABLE, found["secret"])
        return found[0] if is_reference else _replaced(found, hide)

    text = _URL.sub(lambda url: _RANDOM.sub(if_random, _LOGIN.sub(if_literal, url[0])), text)
    return _DEFAULT.sub(in_default, _IN_TEXT.sub(if_literal, text))


def _is_random(word: str) -> bool:
    """Names break into short parts, or have no digit."""
    return any(not (part.isalpha() or part.isdigit()) for part in _UNBROKEN.findall(word))


def _replaced(found: re.Match[str], hide: Hide) -> str:
    start, end = found.span("secret")
    text = found.string
    return text[found.start() : start] + hide(found["secret"]) + text[end : found.end()]
