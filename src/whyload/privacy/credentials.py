"""Find literal credentials in text, and redact them. Every search takes linear time."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from whyload.regexes import regex

REDACTED = "[redacted]"
ALLOW_MARK = "pragma: allowlist secret"  # detect-secrets' own comment for a false alarm

# The end of a setting's, a variable's or an option's name, in lower case.
SECRET_NAME = (
    r"(?:token|secret|password|passwd|passphrase|credentials?|authorization|cookie|_pat|_pass|_pwd"
    r"|(?:api|access|secret|private|account|auth|license|signing|encryption|master)[-_]?key)"
)
_IS_SET_TO = (
    r"(?:\\?[\"']?[ \t]{0,8}[:=][ \t]{0,8}|(?P<option>[\"']?,?\s{1,40}|[\"'],))"
    r"\\?[\"']?(?:(?:bearer|basic|token) )?"
)
_IN_VALUE = r"[^\s\"'`,;&\\]"
_ASSIGNMENT = regex(rf"(?:{SECRET_NAME}{_IS_SET_TO}|bearer )(?P<value>{_IN_VALUE}{{8,400}})")
# A server or a hook has few settings, so there more names count than in any file: `MAPS_KEY`,
# `TOKEN_PROD`, `?sig=`, and the default in `${TOKEN:-value}`.
_LOOSE_ASSIGNMENT = regex(
    rf"(?:(?P<name>{SECRET_NAME}|(?<![a-z])(?:key|auth|sig))(?P<suffix>_\w{{1,24}})?{_IS_SET_TO}"
    rf"(?:\$\{{\w{{1,60}}:)?-?|bearer )(?P<value>{_IN_VALUE}{{6,400}})"
)
_PUBLIC_KIND = regex(r"(?i)(?:public|publishable|anon|cache|project|site|host)\w?$")
_NOT_THE_SECRET = regex(r"(?:id|file|path|dir|url|uri|name|sha\d*|hash|fingerprint|type)$")
# A token as the whole login of an address, in a webhook's address, and after `mysql -p`.
_UNNAMED = regex(
    r"://([\w-]{16,200})@(?![\w.]{0,60}sentry)|/api/webhooks/\d{1,30}/([\w-]{16,200})"
    r"|\bmysql\b[^\n]{0,200}? -p([\w-]{16,200})"
)
_OPTION = regex(r"(?<![\w-])--[\w-]*$")
_URL_PASSWORD = regex(r"://([^\s:/@\"']{0,100}):([^\s/@\"']{3,200})@[\w\[]")
_CURL_PASSWORD = regex(
    r"(?<![a-z])curl\b(?:[^\n\\]|\\\n?){0,200}?\s(?:-u ?|--user[ =])\\?[\"']?"
    r"([^\s:\"']{0,100}):([^\s\"'`\\]{3,200})"
)
_PRIVATE_KEY = regex(
    r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----(?:\s|\\[nr]){0,40}"
    r"((?:Proc-Type|[A-Za-z0-9+/]{6,}+(?!\.\.\.|…|_))(?>[^-\"']|-(?!-)){0,16000}+)"
)

_WORD = regex(r"[A-Za-z0-9_+/=.:-]{20,}")
_LONGEST_WORD = 4_000  # a longer one is encoded data
# A setting's name, as in our own messages. No format matches one, and they are slow to import.
_KEY = regex(r"(?:[a-z]{1,12}\.)?[a-z]++(?>[A-Z][a-z]++)++[.:]?")
_UNBROKEN = regex(r"[A-Za-z0-9]{12,}")
# detect-secrets lacks these formats, or knows only an older length.
_MORE_FORMATS = (
    r"(?:gh[pousr]_|github_pat_|sk-|[rs]k_live_|whsec_|xox[a-z]-|xapp-|AIza|GOCSPX-|ya29\.|hf_|npm_"
    r"|gsk_|xai-|pplx-|r8_|lin_api_|ntn_|figd_|sbp_|dop_v1_|shpat_|sntry[su]_|ATATT)[\w-]{16,}",
    r"eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20,}",
)
_DETECTORS = (
    *("AWSKeyDetector", "AzureStorageKeyDetector", "DiscordBotTokenDetector"),
    *("GitLabTokenDetector", "MailchimpDetector", "PypiTokenDetector", "SendGridDetector"),
    *("SlackDetector", "SquareOAuthDetector", "TelegramBotTokenDetector"),
)

_EXAMPLE = regex(r"(?i)example|placeholder|redacted|your[-_a-z]|x{4}|0{12}|\.\.\.")
_STAND_IN = regex(
    r"(?i)^[$%<{\[(*@!#~]|[$][{(]|\{\{|[<>]|\*\*\*|^(?:\.{0,2}/\w+/|\w+://|env:|file:)"
    r"|change.?(?:me|this)|dummy|sample|replace|insert|[-_]here$|^(?:my|test|fake)[-_]"
)
_USUAL_PASSWORD = regex(
    r"(?i)(?:my|db|user)?_?(?:pass(?:word|wd)?|pwd?|secret|token|key|test|postgres|root|admin|guest)\d*"
)
_NAME_OR_WORDS = regex(
    r"[a-z_./:-]+\d?|[A-Z][a-z]+|[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[\d.,:_-]+|.*\.(?:json|txt|pem|ya?ml)"
)
_PLAIN_VALUE = regex(r"[\w+/=.~-]{16,}")
_RANDOM_PART = 16  # letters and digits in a row, which no placeholder has


class Span(NamedTuple):
    start: int
    end: int


class Credential(NamedTuple):
    line: int
    value: str


def credentials_in_definitions(text: str) -> dict[Credential, bool]:
    """Map each credential in a file of servers or hooks to whether it surely is one."""
    suspects = list(_suspects(text))
    sure = [*_spans(text, is_settings=False), *(span for span, is_sure in suspects if is_sure)]
    possible = [*_spans(text, is_settings=True), *(span for span, _ in suspects)]
    sure_values = {text[start:end] for start, end in sure}
    return {one: one.value in sure_values for one in _unmarked(text, possible)}


def _unmarked(text: str, spans: Iterable[Span]) -> Iterator[Credential]:
    """Yield the credentials whose author has not marked them as false alarms."""
    line, position, allowed_until, line_end = 1, 0, -1, -1
    for start, end in sorted(spans):
        line, position = line + text.count("\n", position, start), start
        if start > line_end:
            line_end = found if (found := text.find("\n", start)) >= 0 else len(text)
            allowed_until = line_end if ALLOW_MARK in text[start:line_end] else -1
        if start > allowed_until:
            yield Credential(line, text[start:end])


def first_line_with_credential(text: str, *, is_settings: bool = False) -> int | None:
    return next((one.line for one in _unmarked(text, _spans(text, is_settings))), None)


def redacted(text: str, *, is_settings: bool = True, mark: str = REDACTED) -> str:
    """Replace each credential with `mark`.

    In settings and commands, any literal under a name such as `password` counts. Prose and source
    code are full of such examples, so there the value must also look random.
    """
    return _replaced(text, _spans(text, is_settings), mark)


def redacted_for_finding(text: str) -> str:
    """Also replace what counts only in a server or a hook, which a finding may quote.

    `redacted` leaves those, since digests of its results are stored.
    """
    suspects = (span for span, _ in _suspects(text))
    return _replaced(text, [*_spans(text, is_settings=True), *suspects], REDACTED)


def _replaced(text: str, spans: Iterable[Span], mark: str) -> str:
    parts, position = [], 0
    for start, end in sorted(spans):
        if start >= position:
            parts += [text[position:start], mark]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def without_random_words(text: str) -> str:
    """Redact whatever could be a token, as one in the path of an address has no name to go by."""
    return _UNBROKEN.sub(lambda word: REDACTED if _has_random_part(word[0]) else word[0], text)


def _spans(text: str, is_settings: bool) -> Iterator[Span]:
    yield from _issued_tokens(text)
    yield from _assigned_values(text, is_settings)
    for key in _PRIVATE_KEY.finditer(text):
        if not _EXAMPLE.search(key[1][:40]):
            yield Span(*key.span(1))
    yield from _login_passwords(text)


def _suspects(text: str) -> Iterator[tuple[Span, bool]]:
    """Yield what is a credential only in a server or a hook, and whether it surely is one."""
    for found in _assignments(text, _LOOSE_ASSIGNMENT):
        start, name = found.start("value"), found["name"] or ""
        value = text[start : found.end()].rstrip(".:)]}")
        is_public = _PUBLIC_KIND.search(text[max(found.start() - 12, 0) : found.start()])
        if is_public or _NOT_THE_SECRET.search(found["suffix"] or ""):
            continue
        if _is_token(value):
            yield Span(start, start + len(value)), True
        elif not found["suffix"] and _may_be_secret(name, value):
            yield Span(start, start + len(value)), False
    for found in (*_UNNAMED.finditer(text), *_URL_PASSWORD.finditer(text)):
        last = found.lastindex or 0
        if _is_token(found[last]):
            yield Span(*found.span(last)), True


def _is_token(value: str) -> bool:
    """A random part outweighs a word such as `test`, which services put in working keys too."""
    is_plain = _PLAIN_VALUE.fullmatch(value) and value[0] not in "./~"
    return bool(is_plain) and _has_random_part(value) and not _EXAMPLE.search(value)


def _has_random_part(value: str) -> bool:
    parts = (part for part in _UNBROKEN.findall(value) if len(part) >= _RANDOM_PART)
    # A name such as `Base64EncodedSettings` has its digits in one place.
    return any(len(re.findall(r"\d+", part)) > 1 for part in parts)


def _may_be_secret(name: str, value: str) -> bool:
    """Accept a long run of letters, or a password such as `hunter2` or `correct-horse-battery`."""
    form = rf"(?:[a-z]+[-_])*[a-z]{{{_RANDOM_PART},}}"
    if name in ("password", "passwd"):
        form += r"|[A-Za-z]{4,}\d+|[a-z]+(?:-[a-z]+){2,}"
    is_placeholder = _stands_in(value) or re.search(SECRET_NAME, value.lower())
    return bool(re.fullmatch(form, value)) and not is_placeholder


def _login_passwords(text: str) -> Iterator[Span]:
    # A command line may have a name, such as API_KEY, in a password's place.
    in_commands = (
        one for one in _CURL_PASSWORD.finditer(text) if not _NAME_OR_WORDS.fullmatch(one[2])
    )
    for login in (*_URL_PASSWORD.finditer(text), *in_commands):
        user, password = login.groups()
        if password != user and not _stands_in(password):
            yield Span(*login.span(2))


def _issued_tokens(text: str) -> Iterator[Span]:
    """Find the formats that services issue. Only short, random words meet the slower patterns."""
    for word in _WORD.finditer(text):
        if len(word[0]) > _LONGEST_WORD or not _looks_random(word[0]) or _KEY.fullmatch(word[0]):
            continue
        # A long name, such as modelcontextprotocol, is not worth the import of the library.
        is_name = word[0].islower() and not any(map(str.isdigit, word[0]))
        formats = map(re.compile, _MORE_FORMATS) if is_name else _formats()
        for found in (one for pattern in formats for one in pattern.finditer(word[0])):
            is_inside_word = word[0][: found.start()][-1:].isalnum()
            if not (is_inside_word or _EXAMPLE.search(found[0])) and _looks_random(found[0]):
                yield Span(word.start() + found.start(), word.end())
                break


def _assigned_values(text: str, is_settings: bool) -> Iterator[Span]:
    for found in _assignments(text, _ASSIGNMENT):
        start = found.start("value")
        value = text[start : found.end()].rstrip(".:)]}")
        if _stands_in(value) or "..." in found["value"] or _NAME_OR_WORDS.fullmatch(value):
            continue
        is_random = _PLAIN_VALUE.fullmatch(value) and _looks_random(value, needs_digit=True)
        if is_random or (is_settings and len(value) >= 8):
            yield Span(start, start + len(value))


def _assignments(text: str, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    """A space parts a name from its value only in an option, such as `--token VALUE`."""
    lowered = text.encode("ascii", "replace").decode().lower()  # the offsets stay the same
    position = 0
    while found := pattern.search(lowered, position):
        name_end = found.start("option")
        if name_end < 0 or _OPTION.search(lowered[max(0, name_end - 60) : name_end]):
            yield found
            position = found.end()
        else:
            position = name_end


def _looks_random(word: str, *, needs_digit: bool = False) -> bool:
    """Names and paths break into short parts, and tokens do not."""
    parts = _UNBROKEN.findall(word)
    return any(
        not part.isdigit() and (not part.isalpha() or (len(part) >= 20 and not needs_digit))
        for part in parts
    )


def _stands_in(value: str) -> bool:
    """Say whether the value is a reference to a secret, or a placeholder for one."""
    found = _EXAMPLE.search(value) or _STAND_IN.search(value) or _USUAL_PASSWORD.fullmatch(value)
    return bool(found)


@cache
def _formats() -> list[re.Pattern[str]]:
    """Only the library's patterns are used, so it never checks a key over the network."""
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors: Iterable[Any] = get_mapping_from_secret_type_to_class().values()
    chosen = (detector() for detector in detectors if detector.__name__ in _DETECTORS)
    return [*map(re.compile, _MORE_FORMATS), *(p for one in chosen for p in one.denylist)]
