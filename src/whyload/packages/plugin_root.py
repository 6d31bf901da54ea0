"""`${CLAUDE_PLUGIN_ROOT}`, which only a harness's own plugin loader fills in."""

import re
from typing import Any

from whyload.regexes import regex

_VARIABLE = regex(r"\$\{?(?:CLAUDE_|CURSOR_)?PLUGIN_ROOT\b\}?")
_OTHERS = regex(r"\$\{(?:CLAUDE_PLUGIN_DATA|user_config\.\w+)\}")
_PATH_BELOW = regex(rf"""{_VARIABLE.pattern}\\?["']?/([\w.@+/-]*[\w@+-])""")
_QUOTED_OR_VARIABLE = regex(rf"""\\.|"(?:\\.|[^"\\])*"|'[^']*'|{_VARIABLE.pattern}""")


def is_used(value: Any) -> bool:
    return bool(_VARIABLE.search(str(value)))


def unfilled(value: Any) -> list[str]:
    """List the loader's other variables, for which an install has no value."""
    return list(dict.fromkeys(_OTHERS.findall(str(value))))


def named_paths(value: Any) -> list[str]:
    """What is named below the root, in a text or anywhere in a table."""
    return list(dict.fromkeys(_PATH_BELOW.findall(str(value))))


def filled(text: str, folder: str) -> str:
    return _VARIABLE.sub(lambda _: folder, text)


def filled_for_shell(command: str, folder: str) -> str:
    """`folder` holds a variable, so it must stand in double quotes: its value may have spaces."""

    def quoted(found: re.Match[str]) -> str:
        spelling = {'"': folder, "'": f"'\"{folder}\"'"}.get(found[0][0], f'"{folder}"')
        return filled(found[0], spelling)

    return _QUOTED_OR_VARIABLE.sub(quoted, command)
