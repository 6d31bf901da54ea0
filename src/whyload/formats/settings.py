"""JSON, JSON with comments, and TOML, each as a table with errors that give their line."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

from whyload.errors import LimitError, ParseError
from whyload.formats.hidden_causes import parse_explaining

Table = dict[str, Any]
Parser = Callable[[str], Table]

SETTINGS_SUFFIXES = (".json", ".jsonc", ".toml")
MAX_DEPTH = 64
MAX_TOML_DOTS = 100_000  # outside strings and comments; each in a key costs tomllib a kilobyte
TOML_STRING = (
    r'"""(?>[^"\\]|\\.|"(?!""))*+"{0,5}|"(?>[^"\\\n]|\\.)*+"?'
    r"|'''(?>[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?"
)


def parse_json(text: str) -> Table:
    return parse_explaining(_parse_json, text)


def _parse_json(text: str) -> Table:
    try:
        return _table(json.loads(text))
    except json.JSONDecodeError as error:
        bom = "a byte order mark" if text.startswith("\ufeff") else None
        raise ParseError(f"invalid JSON: {bom or error.msg}", error.lineno) from error
    except RecursionError as error:
        raise _too_deep() from error
    except ValueError as error:
        raise ParseError(f"invalid JSON: {error}") from error


def parse_jsonc(text: str, trailing_commas: bool = False) -> Table:
    """JSON with `//` and `/* */` comments. Stricter than JSON5, as the harnesses' parsers are."""

    def blank(match: re.Match[str]) -> str:
        return match[1] or re.sub(r"[^\n]", " ", match[0])

    string = r'("(?>[^"\\]|\\.)*+(?:"|\Z))'
    text = re.sub(string + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", blank, text, flags=re.DOTALL)
    if trailing_commas:
        text = re.sub(string + r"|,(?=\s*+[\]}])", blank, text, flags=re.DOTALL)
    return parse_json(text)


def parse_lenient_json(text: str) -> Table:
    """Parse as editors do: a byte order mark, comments, trailing commas and no text all pass."""
    text = text.removeprefix("\ufeff")
    return parse_jsonc(text, trailing_commas=True) if text.strip() else {}


def parse_or_empty(text: str | None, parse: Parser = parse_json) -> Table:
    """Parse a file that a harness takes for empty if it is missing or broken."""
    try:
        return parse(text) if text else {}
    except ParseError:
        return {}


def parse_toml(text: str) -> Table:
    return parse_explaining(_parse_toml, text)


def _parse_toml(text: str) -> Table:
    import tomllib

    _check_dotted_keys(text)
    try:
        return _table(tomllib.loads(text))
    except RecursionError as error:
        raise _too_deep() from error
    except ValueError as error:
        message, _, place = str(error).partition(" (at ")
        found = re.match(r"line (\d+)", place)
        line = int(found[1]) if found else text.rstrip().count("\n") + 1  # "end of document"
        raise ParseError(f"invalid TOML: {message}", line) from error


def _check_dotted_keys(text: str) -> None:
    """tomllib takes time and memory by the square of a key's length, so this goes before it."""
    if text.count(".") < MAX_DEPTH:
        return

    def as_bare_key(token: re.Match[str]) -> str:
        return "k" + "\n" * token[0].count("\n")

    bare = re.sub(rf"{TOML_STRING}|#[^\n]*", as_bare_key, text, flags=re.DOTALL)
    if key := re.search(rf"(?<![\w. \t-])(?:[\w \t-]++\.){{{MAX_DEPTH}}}", bare):
        raise _too_deep(bare.count("\n", 0, key.start()) + 1)
    if bare.count(".") > MAX_TOML_DOTS:
        raise LimitError(f"TOML over whyload's limit of {MAX_TOML_DOTS:,} dots in keys and numbers")


def dig(table: Any, *keys: str) -> Any:
    """Return the value under nested keys, or None if the path breaks anywhere."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def table_at(table: Any, *keys: str) -> Table:
    value = dig(table, *keys)
    return value if isinstance(value, dict) else {}


def merged(base: Table, over: Table) -> Table:
    """Objects merge at every depth, and any other value replaces the earlier one."""
    result = dict(base)
    for key, value in over.items():
        both = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if both else value
    return result


def strings(value: Any) -> list[str]:
    """Turn a string, or the strings in a list, into a list."""
    items = value if isinstance(value, list) else [value]
    return [item for item in items if isinstance(item, str)]


def with_strings(value: Any, change: Callable[[str], str]) -> Any:
    """`value` with each string in it changed, at any depth. Keys stay."""
    if isinstance(value, Mapping):
        return {key: with_strings(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [with_strings(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value


def position_of(text: str, *words: str) -> tuple[int | None, int | None]:
    """Find each of `words` after the one before, and give the line and column of the last found."""
    position, start = 0, None
    for word in words:
        spellings = {word, json.dumps(word, ensure_ascii=False)[1:-1]}
        either = "|".join(map(re.escape, sorted(spellings)))
        if found := re.compile(rf"(?<![\w-])(?:{either})(?![\w-])").search(text, position):
            start, position = found.span()
    if start is None:
        return None, None
    return text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)


def line_of(text: str, *words: str) -> int | None:
    return position_of(text, *words)[0]


def _table(value: Any) -> Table:
    if not isinstance(value, dict):
        raise ParseError("the top level is not an object", 1)
    level: list[Any] = [value]
    for _ in range(MAX_DEPTH):
        inner = (item for node in level for item in (node.values() if type(node) is dict else node))
        if not (level := [item for item in inner if isinstance(item, dict | list)]):
            return value
    raise _too_deep()


def _too_deep(line: int | None = None) -> LimitError:
    return LimitError(f"nested past whyload's limit of {MAX_DEPTH}", line)
