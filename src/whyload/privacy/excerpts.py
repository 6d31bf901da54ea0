"""Quote one line of a file, without its secrets."""

from whyload.formats.frontmatter import BOM
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.privacy.credentials import REDACTED, redacted_for_finding, without_random_words
from whyload.privacy.files import is_quotable
from whyload.regexes import regex
from whyload.tree import Tree

LONGEST = 160
# A secret is known by what stands around it: its name on an earlier line, or the rest of a token.
_BEFORE, _AFTER = 16_000, 4_000
_VARIABLE = regex(
    r"""(?<![\w-])((?:[A-Z][A-Z0-9_]++|(?i:x-[\w-]++))\\?["']?\s*+[:=]\s*+\\?["']?)"""
    r"""(?![$%{\[])(?:(?<=")[^"]++|(?<=')[^']++|[^\s"',}]++)"""
)
_TABLE_OF_VARIABLES = regex(r"""(?i)((?:env(?:ironment)?|headers)["']?\s*+[:=]\s*+\{)[^}]++""")


def line_to_show(tree: Tree, root: str, path: str, number: int) -> str | None:
    """Return None for a line that is blank, is not text, or is in a file that may not be quoted."""
    text = (tree.text(path) or "") if is_quotable(tree, root, path) else ""
    lines = text.removeprefix(BOM).split("\n", number)[:number]
    if len(lines) < number or not (line := lines[-1].strip()) or "\0" in line:
        return None
    line, before = line[: LONGEST + _AFTER], "\n".join(lines[:-1])[-_BEFORE:]
    before, is_whole, line = redacted_for_finding(f"{before}\n{line}").rpartition("\n")
    if not is_whole or "PRIVATE KEY" in line:
        return None
    if path.lower().endswith(SETTINGS_SUFFIXES):  # there a variable of any name may hold a secret
        line = _TABLE_OF_VARIABLES.sub(rf"\1{REDACTED}", _VARIABLE.sub(rf"\1{REDACTED}", line))
        line = without_random_words(line)
    return line if len(line) <= LONGEST else line[: LONGEST - 1] + "…"
