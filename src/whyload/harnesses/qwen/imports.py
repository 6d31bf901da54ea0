"""The `@path` imports of context files."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from whyload import paths
from whyload.harnesses.qwen.code_regions import code_edges
from whyload.harnesses.qwen.facts import FACTS
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.imports import Expansion, Imports, Mention, Placing
from whyload.regexes import regex

SYNTAX = FACTS.observed(
    "imports",
    "An import is `@` after whitespace, then a letter, dot or slash, up to the next whitespace, "
    "outside code. It expands in place, five levels deep. Only a file on the current chain is "
    "skipped, so a repeated import is sent again.",
    "imports",
    "imports-syntax",
    "imports-depth-and-cycles",
)
FACTS.observed(
    "imports",
    "Code in a list, in a table or past a quote's first line does not count as code. Each "
    "CR and each link definition above a piece of code moves what counts as code further up.",
    "imports-in-code",
)
BOUNDS = FACTS.observed(
    "imports",
    "An import's path has to be inside the top file's repository, or without one its folder. A "
    "symlink may lead out of it.",
    "imports-bounds",
)
FLAT = FACTS.observed(
    "imports",
    'With `context.importFormat` set to "flat", each imported file follows the top file once, '
    "the last import first.",
    "imports-flat-format",
)

_IMPORT = regex(r"(?<![^ \t\r\n])@([A-Za-z./][^ \t\r\n]*)")


def _mentions_in(text: str) -> Iterator[Mention]:
    found = list(_IMPORT.finditer(text))
    # Qwen Code finds code after it has dropped each CR, and uses those offsets on the text as is.
    edges = code_edges(re.sub(r"\r\n?", "\n", text)) if found else []
    line, position = 1, 0
    for one in (one for one in found if bisect_right(edges, one.start()) % 2 == 0):
        line, position = line + text.count("\n", position, one.start()), one.start()
        yield Mention(one[1], one.start(), one.end(), line)


IMPORTS = Imports(
    fact=SYNTAX,
    bounds=BOUNDS,
    scan=_mentions_in,
    depth=5,
    placing=Placing.IN_PLACE,
    repeats=True,
    wrapper=Wrapper(55, names=2),
)


class QwenExpansion(Expansion):
    """The top file is on the chain too, so an import of it brings nothing."""

    def add(self, path: str, text: str, chain: tuple[str, ...] = ()) -> None:
        super().add(path, text, chain or (path,))

    def add_flat(self, path: str, text: str, depth: int = 1) -> None:
        self.seen.add(path)
        self.emit(path, f"{text.strip()}\n")
        for mention in reversed(list(self.mentions(path, text))):
            target = not self.is_too_deep(path, mention, depth) and self.target_of(path, mention)
            if target and target not in self.seen and (content := self.read(target)) is not None:
                self.add_flat(target, content, depth + 1)

    def is_too_deep(self, host: str, mention: Mention, depth: int) -> bool:
        return super().is_too_deep(host, mention, depth - 1)

    def is_inside(self, target: str) -> bool:
        return paths.is_within(target, self.bound)
