"""These types declare the keys of whyload.toml, an optional file at the project root."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

FILE_NAME = "whyload.toml"
FORMAT_VERSION = 1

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
Count = Annotated[int, Meta(ge=0)]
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
    """This is the user's description of a harness that whyload lacks."""

    files: Annotated[tuple[_FileName, ...], Meta(min_length=1)]  # a folder's first that exists
    name: str | None = None
    start: Literal["launch", "file"] = "launch"
    load: Literal["chain", "nearest"] = "chain"


class Budget(Section, frozen=True, kw_only=True):
    """A budget limits each thing that `of` names, with its imports and required reading."""

    of: BudgetSubject
    harnesses: tuple[str, ...] = ()  # none for all in use
    tokens: Count | None = None
    lines: Count | None = None
    words: Count | None = None

    def __post_init__(self) -> None:
        if self.tokens is None and self.lines is None and self.words is None:
            raise ValueError("give at least one of tokens, lines and words")


class Expectation(Section, frozen=True, kw_only=True):
    """An expectation says that a sentence or a file must, or must not, reach some harnesses."""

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
    """An override changes one primitive of a dependency, for this project only."""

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
    growth_allowance: Count = 500  # always-on tokens that a change may add under --base
    select: tuple[str, ...] | None = None  # the only rules to report; None for all
    ignore: tuple[str, ...] = ()
    severity: dict[str, Literal["error", "warning", "note", "off"]] = {}  # by rule


class RuntimeSettings(Section, frozen=True, kw_only=True):
    mode: Literal["inspector", "listing", "slugs"] = "inspector"
    budget: Count = 20_000  # tokens of a session's context
    listing_budget: Count = 2000
    embeddings: _Words | None = None
    hook_inlines: bool = False  # the prompt hook sends a clear match's body, not just a hint


class ConfigFile(Section, frozen=True, kw_only=True):
    """These are the keys that one file may have."""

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


class Config(ConfigFile, frozen=True, kw_only=True):
    """This merges whyload.toml with the files that it extends."""

    files: tuple[tuple[str, str, str], ...] = ()  # the path, name and text of each
    expected_in: tuple[tuple[str, int], ...] = ()  # for each of `expect`, its file and index there

    def harness_ids(self) -> list[tuple[tuple[str, ...], str]]:
        """List every mention of a harness, with the keys above it."""
        lists = [
            (("harnesses",), self.harnesses or ()),
            *((("budget", "harnesses"), budget.harnesses) for budget in self.budget),
            *((("expect", "reaches"), test.reaches) for test in self.expect),
            *((("expect", "never-reaches"), test.never_reaches) for test in self.expect),
            *((("exception", "harnesses"), exempt.harnesses) for exempt in self.exception),
        ]
        return [(keys, name) for keys, names in lists for name in names]
