"""Skills, which the model reads as files, and commands."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.formats import frontmatter
from whyload.formats.yaml12 import Document
from whyload.harnesses.crush.facts import FACTS, SOURCE
from whyload.harnesses.crush.settings import FILE, CrushSettings
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.callables import Commands, Skills
from whyload.mechanisms.collection import Clash, Collection, Definition, Listing, Naming
from whyload.mechanisms.headers import Header, Page
from whyload.mechanisms.locations import (
    HOME,
    LAUNCH_FOLDER,
    PERSONAL,
    ROOT,
    Anchor,
    Folders,
    Location,
    Spot,
    at,
)
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.switches import OffIfListed
from whyload.model import Candidate, Cause, Code, Item, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.spec.versions import by_platform, by_version

FOLDERS = FACTS.observed(
    "skills",
    "Skills come from ~/.config/crush/skills, ~/.config/agents/skills and `options.skills_paths`, "
    "at any depth, and from no folder of a project by default. All of one name are listed. The "
    "model reads the whole file.",
    "skills",
    "settings",
    "skill-viewed",
)
STRICT = FACTS.observed(
    "frontmatter",
    "A skill needs valid YAML from its first byte, a `name` that is its folder's, and a "
    "`description` of at most 1,024 bytes. `metadata` may hold only plain values. No key hides it.",
    "skill-frontmatter",
)
LATER = FACTS.documented(
    "skills",
    "From 0.52 it reads the launch folder's .agents, .crush, .claude and .cursor for skills, from "
    "0.68 ~/.agents and ~/.claude, and from 0.76 the git root. From 0.55 the last of a name wins "
    "and `options.disabled_skills` counts, and from 0.71 `disable-model-invocation`.",
    SOURCE,
)
PALETTE = FACTS.documented(
    "commands",
    "Commands are the .md files in ~/.config/crush/commands, ~/.crush/commands and the nearest "
    ".crush/commands. The user picks one in the terminal interface.",
    SOURCE,
)

_TEXT_KEYS = ("name", "description", "license", "compatibility")
_LONGEST = {"name": 64, "description": 1_024, "compatibility": 500}  # bytes
_LONGEST_LINE = 2_000  # bytes, past which its tool for reading cuts a line
_NAME = regex(r"[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*")


def _parse(header: str) -> Document:
    """Go's parser fills a text field from any scalar."""
    document = frontmatter.parse_header(header).refusing_repeats()
    fields = document.fields
    texts = {
        key: str(fields[key]) for key in _TEXT_KEYS if isinstance(fields.get(key), int | float)
    }
    return replace(document, value=fields | texts)


def _in_config(path: str) -> Location:
    usual = f".config/{path}"
    return Location(HOME, by_platform(linux=usual, macos=usual, windows=f"AppData/Local/{path}"))


def _nearest_data_folder(run: Run) -> list[str]:
    folders = paths.upward(run.env.cwd)
    found = next((one for one in folders if run.tree.entry(paths.child(one, ".crush"))), None)
    return [found] if found and found != run.env.home else []


_IN_CONFIG = (_in_config("crush/skills"), _in_config("agents/skills"))
_IN_HOME = (*_IN_CONFIG, *at(HOME, ".agents/skills", ".claude/skills"))
_IN_PROJECT = [f".{vendor}/skills" for vendor in ("agents", "crush", "claude", "cursor")]
_HERE = at(LAUNCH_FOLDER, *_IN_PROJECT)
SKILLS = Collection(
    roots=by_version(
        _IN_CONFIG,
        {
            "0.52.0": (*_IN_CONFIG, *_HERE),
            "0.68.0": (*_IN_HOME, *_HERE),
            "0.76.0": (*_IN_HOME, *_HERE, *at(ROOT, *_IN_PROJECT)),
        },
    ),
    files="**/SKILL.md",
    fact=FOLDERS,
    header=Header(
        fact=STRICT,
        fences=regex(r"---\r?\n(?P<header>.*?\n)---", re.DOTALL),
        skips_bom=False,
        parse=_parse,
        required=("name", "description"),
    ),
    naming=Naming.BY_FIELD,
    clash=by_version(Clash.BOTH_COUNT, {"0.55.0": Clash.LAST_WINS}),
    merges_copies=True,
    switches=by_version((), {"0.55.0": (OffIfListed("options.disabled_skills", LATER),)}),
    listing=Listing(
        fact=by_version(FOLDERS, {"0.52.0": LATER}),
        wrapper=Wrapper(95, paths=1),
        frame=480,
        user_only=by_version((), {"0.71.0": ("disable-model-invocation",)}),
    ),
)
COMMANDS = Collection(
    roots=(
        Location(PERSONAL, "commands"),
        Location(HOME, ".crush/commands"),
        Location(Anchor("the nearest that exists", _nearest_data_folder, True), ".crush/commands"),
    ),
    files="**/*.md",
    fact=PALETTE,
    clash=Clash.BOTH_COUNT,
)


class CrushSkills(Skills):
    def roots(self) -> Iterator[Spot]:
        folders, usual = self.run.use(Folders), list(super().roots())
        if only := folders.named_by("CRUSH_SKILLS_DIR"):
            usual = [replace(usual[0], path=only), *(s for s in usual if s.location.anchor != HOME)]
        elif base := folders.named_by("XDG_CONFIG_HOME"):
            for index, name in enumerate(("crush", "agents")):
                usual[index] = replace(usual[index], path=paths.child(base, f"{name}/skills"))
        for written, folder in self.run.use(CrushSettings).added_paths("skills_paths").items():
            yield Spot(folder, folder, Location(HOME, written))
        yield from usual

    def settle(self, found: list[Definition]) -> None:
        super().settle(list({skill.path: skill for skill in found}.values()))

    def fault(self, item: Item, page: Page) -> Problem | None:
        if problem := super().fault(item, page):
            return problem
        for key, wanted in _unmet(page, paths.name(paths.parent(item.path))):
            reason, cause = f"`{key}` has to be {wanted}", Cause(item.path, page.lines.get(key))
            return Problem(Code.FRONTMATTER, reason, f"correct `{key}`", (cause,), STRICT)
        return None

    def define(self, item: Item, page: Page, root: Spot) -> Definition:
        lines = (self.run.read(item) or "").encode().split(b"\n")
        shown = b"\n".join(line[:_LONGEST_LINE] for line in lines).decode(errors="ignore")
        return replace(super().define(item, page, root), body=shown)


def _unmet(page: Page, folder: str) -> Iterator[tuple[str, str]]:
    """Yield each key that is wrong, with what it has to be."""
    for key in _TEXT_KEYS:
        if isinstance(page.fields.get(key), list | dict):
            yield key, "text"
    for key, limit in _LONGEST.items():
        if len(page.text(key).encode(errors="replace")) > limit:
            yield key, f"at most {limit:,} bytes long"
    if not _NAME.fullmatch(page.text("name")):
        yield "name", "letters and digits, with single hyphens between them"
    if page.text("name").lower() != folder.lower():
        yield "name", f"its folder's name, {folder}"
    if not page.text("description"):
        yield "description", "some text"
    metadata = page.fields.get("metadata")
    values = metadata.values() if isinstance(metadata, dict) else [[]]
    if metadata is not None and any(isinstance(value, list | dict) for value in values):
        yield "metadata", "a table with no list or table in it"


class CrushCommands(Commands):
    def name_by_path(self, path: str, root: Spot) -> str:
        owner = "project" if root.location.anchor.in_project else "user"
        return ":".join([owner, *paths.relative(path, root.path).removesuffix(".md").split("/")])


class ProjectSkills(NearMisses):
    def why_unread(self, candidate: Candidate) -> Problem | None:
        env, holder = self.run.env, paths.parent(paths.parent(candidate.path))
        is_skill = candidate.kind is Kind.SKILL and paths.name(candidate.path) == "SKILL.md"
        has_own = any(place.kind is Kind.SKILL for place in self.harness.places)
        if has_own or not is_skill or not paths.is_within(holder, env.cwd):
            return None
        reason = "before version 0.52, it reads a project's skills only where a setting says"
        fix = f"add {paths.relative(holder, env.cwd) or '.'} to `options.skills_paths` in {FILE}"
        return Problem(Code.NOT_READ, reason, fix, fact=FOLDERS)
