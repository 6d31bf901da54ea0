"""Find always-on text that another always-on file, or the README, also holds."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from msgspec import Struct

from whyload import paths
from whyload.advice.arrived import normal_lines
from whyload.advice.sections import Section, lines_of
from whyload.advice.standing import StandingFile
from whyload.engine.workspace import Workspace
from whyload.explain.sentences import normalize
from whyload.formats.outline import body_of
from whyload.spec.harness import SHARED_FILE

# Runs of words are compared, not lines, so that rewrapping hides nothing.
_WINDOW = 8
_FEWEST_WORDS = 16


class Repeat(Struct, frozen=True, kw_only=True):
    path: str
    start: int
    end: int
    other: str
    other_line: int
    tokens: int
    harnesses: tuple[str, ...]  # those that get both; none for a README that is not loaded


class _Words:
    def __init__(self, text: str) -> None:
        lines = lines_of(text)
        first = len(lines) - len(lines_of(body_of(text)))
        found = [
            (word, number)
            for number, line in enumerate(lines[first:], first + 1)
            for word in normalize(line).split()
            if any(map(str.isalnum, word))
        ]
        words = [word for word, _ in found]
        self.lines = [number for _, number in found]
        self.windows = [" ".join(words[i : i + _WINDOW]) for i in range(len(words) - _WINDOW + 1)]
        self.line_of = dict(reversed(list(zip(self.windows, self.lines, strict=False))))

    def shared_with(self, other: "_Words") -> Iterator[tuple[int, int, int]]:
        """Yield the first and last line of each shared run, and where it starts in `other`."""
        if self.line_of.keys().isdisjoint(other.line_of):
            return
        positions = range(len(self.windows))
        for is_shared, group in groupby(positions, lambda i: self.windows[i] in other.line_of):
            run = list(group)
            if is_shared and len(run) + _WINDOW - 1 >= _FEWEST_WORDS:
                last = self.lines[run[-1] + _WINDOW - 1]
                yield self.lines[run[0]], last, other.line_of[self.windows[run[0]]]


def by_precedence(files: Sequence[StandingFile]) -> list[StandingFile]:
    """Order the files so that of two that say the same, the earlier is the one to keep."""
    return sorted(files, key=lambda f: (-len(f.arrived), paths.name(f.path) != SHARED_FILE))


def find_repeats(workspace: Workspace, files: Sequence[StandingFile]) -> list[Repeat]:
    """Find the text that one harness gets twice. `files` are in order of precedence."""
    readmes = _readmes(workspace, files)
    texts = {file.path: file.text for file in files} | readmes
    words = {path: _Words(text) for path, text in texts.items()}
    found = []
    for index, file in enumerate(files):
        others = {o.path: tuple(h for h in file.arrived if h in o.arrived) for o in files[:index]}
        others = {path: both for path, both in others.items() if both} | dict.fromkeys(readmes, ())
        lines, taken = lines_of(file.text), set[int]()
        for other, both in others.items():
            for start, end, other_line in words[file.path].shared_with(words[other]):
                if taken.issuperset(range(start, end + 1)) or file.managed.touches(start, start):
                    continue
                taken.update(range(start, end + 1))
                found.append(
                    Repeat(
                        path=file.path,
                        start=start,
                        end=end,
                        other=other,
                        other_line=other_line,
                        tokens=workspace.counter.count("".join(lines[start - 1 : end])),
                        harnesses=both,
                    )
                )
    return sorted(found, key=lambda repeat: (repeat.path, repeat.start))


def repeated_file(
    section: Section, readers: Sequence[str], kept: Sequence[StandingFile]
) -> StandingFile | None:
    """Find the file of `kept` from which each of the section's readers gets all its words."""
    said = normal_lines(_without_heading(section))
    for other in kept:
        arrives = said and all(
            h in other.arrived and other.arrived[h].has_run(said) for h in readers
        )
        # Under another heading, the same words may be said of something else.
        if arrives and other.has_lines_of(section):
            return other
    return None


def _without_heading(section: Section) -> str:
    if not section.level:
        return section.text
    is_underlined = not section.text.lstrip("\ufeff ").startswith("#")
    return "".join(lines_of(section.text)[2 if is_underlined else 1 :])


def _readmes(workspace: Workspace, files: Sequence[StandingFile]) -> dict[str, str]:
    tree, root = workspace.tree, workspace.env.root
    named = (paths.child(root, name) for name in tree.listing(root))
    real = {tree.resolve(path) for path in named if paths.stem(path).lower() == "readme"}
    unloaded = sorted(filter(None, real - {file.path for file in files}))
    return {path: text for path in unloaded if (text := tree.text(path))}
