"""whyload.toml, which is optional and stands at the project root, and the files that it extends."""

import re
import typing
from collections.abc import Iterator
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from whyload import paths
from whyload.errors import ParseError, WhyloadError
from whyload.formats.settings import Table, line_of, parse_toml, strings
from whyload.tree import READ_LIMIT, Tree
from whyload.wording import nearest, series

FILE_NAME = "whyload.toml"
FORMAT_VERSION = 1

MAX_EXTENDS_DEPTH = 10

_QUOTED_LENGTH = 80
_TYPE_NAMES = {
    "array": "a list",
    "bool": "true or false",
    "float": "a decimal number",
    "int": "a whole number",
    "object": "a table",
    "str": "a string",
}

# The description of a pattern is the error for a value that does not match it.
_FileName = Annotated[
    str,
    Meta(pattern=r"^[^/*\\][^*\\]*$", description="it must be a relative path, without * or \\"),
]
_Slug = Annotated[
    str,
    Meta(
        pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$",
        description="it must be up to 64 small letters, digits, - and _, with neither sign first",
    ),
]
_Keys = tuple[str | int, ...]
_Count = Annotated[int, Meta(ge=0)]
_Words = Annotated[str, Meta(pattern=r"\S", description="it is blank")]
BudgetSubject = Literal[
    "always",
    "scoped",
    "on-demand",
    "invoked",
    "worst-file",
    "root",
    "bootstrap",
    "skill",
    "managed-block",
]


class Section(Struct, frozen=True, kw_only=True, rename="kebab"):
    pass


class CustomHarness(Section, frozen=True, kw_only=True):
    """A harness that whyload lacks, as the user describes it."""

    files: Annotated[tuple[_FileName, ...], Meta(min_length=1)]  # a folder's first that exists
    name: str | None = None
    start: Literal["launch", "file"] = "launch"
    load: Literal["chain", "nearest"] = "chain"


class Budget(Section, frozen=True, kw_only=True):
    """A limit on each of the things that `of` names, with what it imports or says to read first."""

    of: BudgetSubject
    harnesses: tuple[str, ...] = ()  # none for all in use
    tokens: _Count | None = None
    lines: _Count | None = None
    words: _Count | None = None

    def __post_init__(self) -> None:
        if self.tokens is None and self.lines is None and self.words is None:
            raise ValueError("give at least one of tokens, lines and words")


class Expectation(Section, frozen=True, kw_only=True):
    """A test for context: a sentence or a file must, or must not, reach some harnesses."""

    text: _Words | None = None
    file: _Words | None = None
    reaches: tuple[str, ...] = ()
    never_reaches: tuple[str, ...] = ()
    touching: str | None = None
    launch: str | None = None

    task: _Words | None = None
    picks: tuple[str, ...] | str = ()
    never_picks: tuple[str, ...] | str = ()

    def __post_init__(self) -> None:
        if [self.text, self.file, self.task].count(None) != 2:
            raise ValueError("give one of text, file and task")
        if self.task and not self.picks and not self.never_picks:
            raise ValueError("give picks or never-picks")
        if not self.task and not self.reaches and not self.never_reaches:
            raise ValueError("give reaches or never-reaches")
        # Left unread, these would look like tests that pass.
        if self.task and (self.reaches or self.never_reaches):
            raise ValueError("reaches and never-reaches go with text or file, not with task")
        if not self.task and (self.picks or self.never_picks):
            raise ValueError("picks and never-picks go with task, not with text or file")


class Exemption(Section, frozen=True, kw_only=True):
    rule: str
    reason: _Words
    path: str = "**"
    harnesses: tuple[str, ...] = ()


class Override(Section, frozen=True, kw_only=True):
    """A consumer's change to one primitive of a dependency."""

    package: _Words
    name: _Words
    kind: Literal["instruction", "skill", "agent", "prompt", "hook", "mcp"] | None = None
    exclude: bool = False
    rename: _Slug | None = None
    scope: tuple[str, ...] | None = None  # empty for always

    def __post_init__(self) -> None:
        if not self.exclude and self.rename is None and self.scope is None:
            raise ValueError("give exclude, rename or scope")


class CheckSettings(Section, frozen=True, kw_only=True):
    preset: Literal["none", "strict"] = "none"
    growth_allowance: _Count = 500  # always-on tokens that a change may add under --base
    select: tuple[str, ...] | None = None  # the only rules to report; None for all
    ignore: tuple[str, ...] = ()
    severity: dict[str, Literal["error", "warning", "note", "off"]] = {}  # by rule


class RuntimeSettings(Section, frozen=True, kw_only=True):
    mode: Literal["inspector", "listing", "slugs"] = "inspector"
    budget: _Count = 20_000  # tokens of a session's context
    listing_budget: _Count = 2000
    embeddings: _Words | None = None
    hook_inlines: bool = False  # the prompt hook sends a clear match's body, not just a hint


class _File(Section, frozen=True, kw_only=True):
    """The keys that a file may have."""

    version: int = FORMAT_VERSION
    extends: tuple[str, ...] | str = ()
    harnesses: tuple[str, ...] | None = None  # those in use; None to detect them
    harness: dict[str, CustomHarness] = {}
    check: CheckSettings = CheckSettings()
    runtime: RuntimeSettings = RuntimeSettings()
    budget: tuple[Budget, ...] = ()
    expect: tuple[Expectation, ...] = ()
    exception: tuple[Exemption, ...] = ()
    override: tuple[Override, ...] = ()


class Config(_File, frozen=True, kw_only=True):
    """All the files, merged."""

    files: tuple[tuple[str, str, str], ...] = ()  # the path, name and text of each
    expected_in: tuple[tuple[str, int], ...] = ()  # for each of `expect`, its file and index there

    def harness_ids(self) -> list[tuple[tuple[str, ...], str]]:
        """Every mention of a harness, with the keys above it."""
        lists = [
            (("harnesses",), self.harnesses or ()),
            *((("budget", "harnesses"), budget.harnesses) for budget in self.budget),
            *((("expect", "reaches"), test.reaches) for test in self.expect),
            *((("expect", "never-reaches"), test.never_reaches) for test in self.expect),
            *((("exception", "harnesses"), exempt.harnesses) for exempt in self.exception),
        ]
        return [(keys, name) for keys, names in lists for name in names]


class _Source(NamedTuple):
    """One file, with the name by which errors call it."""

    path: str
    name: str
    text: str = ""

    def error(self, keys: _Keys, message: str, hint: str | None) -> WhyloadError:
        return self.error_on(_line(self.text, keys), message, hint)

    def error_on(self, line: int | None, message: str, hint: str | None) -> WhyloadError:
        return WhyloadError(f"{self.name}{f':{line}' if line else ''}: {message}", hint)


_Layers = list[tuple[_Source, Table]]  # each file comes after those that it extends


def read_config(tree: Tree, root: str, unmasked: Tree | None = None) -> Config:
    """`unmasked` has the personal and ignored files, which count once `extends` names them."""
    if not tree.entry(paths.child(root, FILE_NAME)):
        for name in map(paths.name, tree.spellings(root, FILE_NAME)):
            raise WhyloadError(f"{name} is not read, as letter case counts", f"name it {FILE_NAME}")
        return Config()
    return _merged(_Reader(root, tree, unmasked or tree).layers())


def parse_config(text: str) -> Config:
    """Take one file by itself, without those that it extends."""
    source = _Source(FILE_NAME, FILE_NAME, text)
    return _merged([(source, _parsed(source))])


class _Reader:
    def __init__(self, root: str, *trees: Tree) -> None:
        self._root, self._trees = root, trees
        self._read: set[str] = set()

    def layers(self) -> _Layers:
        return list(self._from(self._trees[0], paths.child(self._root, FILE_NAME), []))

    def _from(
        self, tree: Tree, path: str, chain: list[tuple[str, str]]
    ) -> Iterator[tuple[_Source, Table]]:
        """`chain` has the real path and the name of each file on the way to this one."""
        source, real = self._source(tree, path), tree.resolve(path) or path
        table = _parsed(source)
        if chain and "override" in table:
            hint = f"move it to the {FILE_NAME} of the project that installs the package"
            raise source.error(("override",), "override: it cannot be shared by extends", hint)
        self._read.add(real)
        chain = [*chain, (real, source.name)]
        for written in strings(table.get("extends")):
            holder, other = self._find(source, paths.parent(real), written, chain)
            if other not in self._read:  # two files may extend the same one
                yield from self._from(holder, other, chain)
        yield source, table

    def _find(
        self, source: _Source, folder: str, written: str, chain: list[tuple[str, str]]
    ) -> tuple[Tree, str]:
        def error(message: str, hint: str) -> WhyloadError:
            return source.error(("extends", written), f"extends: {message}", hint)

        if "://" in written:
            hint = "keep a copy in a submodule, a checkout or a package, and give its path"
            raise error("whyload does not read from the network", hint)
        path = paths.join(folder, written.replace("\\", "/"))
        tree = next((tree for tree in self._trees if tree.is_file(path)), None)
        if not (tree and (real := tree.resolve(path))):
            hint = f"give the path of a file from the folder of {source.name}; "
            raise error(f"{written} is not a file", hint + "a submodule must be checked out")
        if not real.lower().endswith(".toml"):
            raise error(f"{written} is not a TOML file", "name a file that ends in .toml")
        if real in (above := [one for one, _ in chain]):
            names = [name for _, name in chain[above.index(real) :]]
            cycle = " -> ".join([*names, names[0]])
            raise error(f"the files form a cycle: {cycle}", "remove one of those references")
        if len(chain) > MAX_EXTENDS_DEPTH:
            message = f"the files are nested past whyload's limit of {MAX_EXTENDS_DEPTH}"
            raise error(message, "list them in one `extends`")
        return tree, real

    def _source(self, tree: Tree, path: str) -> _Source:
        is_inside = paths.is_within(path, self._root)
        source = _Source(path, paths.relative(path, self._root) if is_inside else path)
        try:
            if tree.size(path) > READ_LIMIT:
                message = f"over whyload's limit of {READ_LIMIT:,} bytes"
                raise source.error_on(None, message, "shorten it")
            return source._replace(text=tree.read(path).decode("utf-8-sig"))
        except OSError as error:
            raise WhyloadError(f"cannot read {source.name}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise WhyloadError(f"{source.name} is not UTF-8", "save it as UTF-8") from error


def _parsed(source: _Source) -> Table:
    try:
        table = parse_toml(source.text)
    except ParseError as error:
        raise source.error_on(error.line, str(error), _repair_hint(source, error.line)) from error
    version = table.get("version", FORMAT_VERSION)
    if isinstance(version, int) and version != FORMAT_VERSION:
        hint = f"this whyload reads version {FORMAT_VERSION}; a later one may read yours"
        raise source.error(("version",), f"unknown format version {version!r}", hint)
    _check(source, table, _File, ())
    return table


def _merged(layers: _Layers) -> Config:
    """A later file's value stands. Tables merge key by key, and lists of tables add up."""
    merged: Table = {}
    for _, table in layers:
        own = [_limited_by(budget) for budget in table.get("budget", ())]
        kept = [budget for budget in merged.get("budget", ()) if _limited_by(budget) not in own]
        merged = _laid_over(merged | {"budget": kept}, table)
    places = [(one.path, n) for one, table in layers for n in range(len(table.get("expect", ())))]
    files = [tuple(source) for source, _ in layers]
    return msgspec.convert(merged | {"files": files, "expected-in": places}, Config)


def _limited_by(budget: Table) -> tuple[str, set[str]]:
    return budget["of"], set(budget.get("harnesses", ()))


def _laid_over(below: Table, above: Table) -> Table:
    merged = below | above
    for key in below.keys() & above.keys():
        if isinstance(below[key], dict):
            merged[key] = _laid_over(below[key], above[key])
        elif isinstance(below[key], list) and any(isinstance(one, dict) for one in below[key]):
            merged[key] = [*below[key], *above[key]]
    return merged


def error_at(config: Config, keys: tuple[str, ...], message: str, hint: str) -> WhyloadError:
    """An error about a value that is well-formed, yet wrong. It is the last of `keys`."""
    sources = [_Source(*file) for file in reversed(config.files)]
    holders = (one for one in sources if _holds(parse_toml(one.text), keys))
    return next(holders, _Source(FILE_NAME, FILE_NAME)).error(keys, message, hint)


def _holds(value: Any, keys: tuple[str, ...]) -> bool:
    if isinstance(value, list) and keys:
        return any(_holds(item, keys) for item in value)
    if isinstance(value, dict) and keys:
        return keys[0] in value and _holds(value[keys[0]], keys[1:])
    return keys in ((), (value,))


def _repair_hint(source: _Source, line: int | None) -> str:
    """It quotes the line as Python would, which shows a no-break space or a lone CR.

    A file outside the project may be anyone's, so it is not quoted.
    """
    may_quote = line and not paths.is_absolute(source.name)
    written = source.text.split("\n")[line - 1].removesuffix("\r") if line and may_quote else ""
    return f"repair that line: {written[:_QUOTED_LENGTH]!r}" if written else "repair that line"


def line_of_entry(text: str, table: str, index: int) -> int | None:
    """The line of the `index`-th `[[table]]`, counting from 0."""
    return _line(text, (table, index))


def _line(text: str, keys: _Keys) -> int | None:
    # The n-th table of an array is the one after n earlier headers.
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    words: list[str] = []
    for key in keys:
        words += [key] if isinstance(key, str) else [f"{words[-1]}]]"] * key
    return line_of(text, *words)


def _dotted(keys: _Keys) -> str:
    return ".".join(key for key in keys if isinstance(key, str))


def _check(source: _Source, value: Any, expected: Any, keys: _Keys) -> None:
    """Validate innermost values first, since msgspec's errors leave out a table's keys."""
    expected = _required(expected)
    origin, arguments = typing.get_origin(expected), typing.get_args(expected)
    if isinstance(value, dict) and isinstance(expected, type) and issubclass(expected, Section):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(expected)}
        for key, inner in value.items():
            if key not in fields:
                raise _unknown_key(source, keys, key, list(fields))
            _check(source, inner, fields[key], (*keys, key))
    elif isinstance(value, dict) and origin is dict:
        for key, inner in value.items():
            _check(source, inner, arguments[1], (*keys, key))
    elif isinstance(value, list) and origin is Annotated:
        _check(source, value, arguments[0], keys)
    elif isinstance(value, list) and origin is tuple:
        for index, inner in enumerate(value):
            _check(source, inner, arguments[0], (*keys, index) if isinstance(inner, dict) else keys)
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        message = f"{_dotted(keys)}: {_plainly(error, expected)}"
        raise source.error(keys, message, _way_out(value, expected, keys)) from error


def _required(expected: Any) -> Any:
    """`X` for `X | None`, since TOML has no None."""
    options = typing.get_args(expected)
    return options[0] if NoneType in options else expected


def _plainly(error: msgspec.ValidationError, expected: Any) -> str:
    detail = re.sub(r" - at `.*`$| \| null", "", str(error))
    if "matching regex" in detail:
        return str(typing.get_args(expected)[1].description)
    detail = re.sub(r"^Object missing required field", "it needs", detail)
    detail = re.sub(r"^Invalid enum value", "unknown value", detail)
    detail = re.sub(r"`([a-z |]+)`", lambda types: _in_words(types[1]) or types[0], detail)
    return detail[0].lower() + detail[1:]


def _in_words(types: str) -> str:
    return " or ".join(_TYPE_NAMES[name] for name in types.split(" | ") if name in _TYPE_NAMES)


def _way_out(value: Any, expected: Any, keys: _Keys) -> str:
    origin, key = typing.get_origin(expected), _dotted(keys)
    if origin is Literal:
        return f"use {series(map(repr, typing.get_args(expected)), 'or', most=20)}"
    if origin is tuple and isinstance(value, dict):
        return f"there can be several, so write [[{key}]]"
    if origin is tuple and isinstance(value, str):
        return f'write ["{value}"]'
    if expected in (int, _Count) and isinstance(value, str):
        return "write it in digits, without quotes"
    if key == "harness" and not isinstance(value, dict):
        return "the agents in use go under `harnesses`"
    return "docs/configuration.md describes every key"


def _unknown_key(source: _Source, above: _Keys, key: str, valid: list[str]) -> WhyloadError:
    hint = f"the valid keys here are {series(valid, most=20)}"
    for closest in nearest(key, valid, cutoff=0.5):
        hint = f"the nearest valid key is {closest}; here they are {series(valid, most=20)}"
    if above and key in ("version", "harnesses", "extends"):
        hint = f"the file's own `{key}` goes above the first [table]; {hint}"
    if not above and key in CheckSettings.__struct_encode_fields__:
        hint = f"`{key}` goes under [check]"
    return source.error((*above, key), f"unknown key {_dotted((*above, key))}", hint)
