"""Tell from a path alone whether a file looks like agent context, and of which kind."""

import re
from collections.abc import Iterable

from whyload import paths
from whyload.globs import glob_matcher
from whyload.model import Aside, Candidate, Kind
from whyload.runs.naming import SKILL_FILE
from whyload.spec.outline import Outline

# What a folder inside a harness's dot folder holds, singular. Near misses are candidates too.
_KIND_OF_FOLDER = {
    "rule": Kind.RULE,
    "instruction": Kind.RULE,
    "skill": Kind.SKILL,
    "agent": Kind.AGENT,
    "subagent": Kind.AGENT,
    "chatmode": Kind.AGENT,
    "command": Kind.PROMPT,
    "prompt": Kind.PROMPT,
    "hook": Kind.HOOK,
}
_KIND_OF_ENDING = {
    ".instructions.md": Kind.RULE,
    ".instruction.md": Kind.RULE,
    ".mdc": Kind.RULE,
    ".agent.md": Kind.AGENT,
    ".prompt.md": Kind.PROMPT,
}
_ENDINGS = tuple(_KIND_OF_ENDING)
_PROSE = (".md", ".mdc", ".mdx", ".markdown", ".txt")
_SUFFIXES = {
    Kind.RULE: _PROSE,
    Kind.SKILL: _PROSE,
    Kind.AGENT: (*_PROSE, ".toml"),
    Kind.PROMPT: (*_PROSE, ".toml"),
    Kind.HOOK: (".json",),
}


class Classifier:
    def __init__(self, harnesses: Iterable[Outline]) -> None:
        harnesses = list(harnesses)
        places = [place for harness in harnesses for place in harness.places]
        self.dot_folders = {p.folder.partition("/")[0] for p in places if p.folder.startswith(".")}
        self.dot_folders |= {".agent", *(f".{harness.id}" for harness in harnesses)}  # common slips
        # For folders and suffixes whose names tell nothing, such as .clinerules and its workflows.
        globbed = [place for place in places if "*" in place.pattern]
        pages = (place for place in reversed(globbed) if place.kind in (Kind.RULE, Kind.PROMPT))
        self._kind_of_place = {place.folder: place.kind for place in pages}
        self._globs = {place.pattern for place in globbed if place.kind is Kind.AGENT}
        named = [place for place in places if "*" not in place.pattern]
        self._exact = {place.pattern: place.kind for place in reversed(named)}
        telling = (p for p in named if p.kind is Kind.INSTRUCTION and not p.has_common_name)
        self._instructions = {paths.name(place.pattern) for place in telling}
        own = (place for place in reversed(named) if not place.has_common_name)
        self._kind_of_name = {paths.name(place.pattern).lower(): place.kind for place in own}
        self._spellings = {s for name in self._instructions for s in _misspellings(name.lower())}
        top_level = (place.pattern.lower() for place in named if not place.folder)
        self._telling_names = {*self._spellings, *top_level, SKILL_FILE.lower()}
        last_parts = {name.rpartition(".")[2] for name in (*self._telling_names, *_ENDINGS)}
        dotless = (name for name in self._telling_names if "." not in name)
        suffixes = (f".{part}" for part in last_parts)
        self._last_parts = re.compile("|".join(map(re.escape, [*suffixes, *dotless])))

    def may_be_context(self, name: str) -> bool:
        """Test quickly whether a file outside the harnesses' dot folders may be context."""
        name = name.lower()
        return name in self._telling_names or name.endswith(_ENDINGS)

    def may_hold_context(self, names: Iterable[str]) -> bool:
        """Test all the files of a folder at once, which rules out most source folders."""
        return self._last_parts.search("/".join(names).lower()) is not None

    def classify(self, path: str, root: str) -> Candidate | None:
        *folders, name = paths.relative(path, root).split("/")
        for index in reversed(range(len(folders))):
            if folders[index].lower() in self.dot_folders:
                owner = paths.join(root, "/".join(folders[:index]))
                if found := self._in_dot_folder(path, owner, folders[index:], name):
                    return found
                break
        return self._by_name(path, root, name)

    def _in_dot_folder(
        self, path: str, owner: str, folders: list[str], name: str
    ) -> Candidate | None:
        lowered = name.lower()
        if kind := self._exact.get("/".join([*folders, name])):
            return Candidate(path, kind, owner)
        of_whole = self._kind_of_place.get(folders[0])
        if len(folders) == 1 and not of_whole:
            kind = Kind.INSTRUCTION if lowered in self._spellings else None
            kind = kind or self._kind_of_name.get(lowered) or _kind_by_ending(lowered)
            return Candidate(path, kind, owner) if kind else None
        kind = _KIND_OF_FOLDER.get("".join(folders[1:2]).lower().removesuffix("s"))
        kind = kind or self._kind_of_place.get("/".join(folders[:2])) or of_whole
        if kind is None and name not in self._exact:
            # A name that counts only at the top of this folder lies too deep, and is not nested.
            is_lost = self._exact.get(f"{folders[0]}/{name}") is Kind.INSTRUCTION
            return (
                Candidate(path, Kind.INSTRUCTION, owner) if is_lost and len(folders) == 2 else None
            )
        if kind is None or not self._has_suffix_of(kind, "/".join([*folders, lowered])):
            return None
        if kind is Kind.SKILL and len(folders) > 2 and lowered != SKILL_FILE.lower():
            if name in self._instructions:
                return Candidate(path, Kind.INSTRUCTION, paths.parent(path), Aside.LOOKALIKE)
            kind = Kind.RESOURCE
        return Candidate(path, kind, owner, Aside.LOOKALIKE if lowered == "readme.md" else None)

    def _has_suffix_of(self, kind: Kind, written: str) -> bool:
        by_place = (glob_matcher(pattern)(written) for pattern in self._globs)
        return written.endswith(_SUFFIXES[kind]) or any(by_place)

    def _by_name(self, path: str, root: str, name: str) -> Candidate | None:
        folder, lowered = paths.parent(path), name.lower()
        if kind := self._exact.get(name):
            return Candidate(path, kind, folder)
        if lowered in self._spellings:
            # Below the root, `agents.md` is far more often a page about agents.
            is_meant = (
                folder == root or name in self._instructions or name.partition(".")[0].isupper()
            )
            return Candidate(path, Kind.INSTRUCTION, folder, None if is_meant else Aside.LOOKALIKE)
        kind = Kind.SKILL if lowered == SKILL_FILE.lower() else _kind_by_ending(lowered)
        return Candidate(path, kind, None, Aside.CATALOGUE) if kind else None


def _kind_by_ending(name: str) -> Kind | None:
    return next((kind for ending, kind in _KIND_OF_ENDING.items() if name.endswith(ending)), None)


def _misspellings(name: str) -> set[str]:
    """List the name and its usual slips: singular, `_` for `-`, Notepad's suffix, and local."""
    variants = (("s.", "."), ("-", "_"), (".md", ".md.txt"), (".md", ".local.md"))
    return {name, *(name.replace(old, new) for old, new in variants)}
