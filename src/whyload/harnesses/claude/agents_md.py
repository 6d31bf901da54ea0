"""When AGENTS.md counts: by default, only where no CLAUDE.md does."""

from enum import StrEnum

from whyload import paths
from whyload.formats import javascript
from whyload.formats.settings import dig
from whyload.harnesses.claude import changes
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.reader import Entry, Visit
from whyload.model import Cause, Code, Problem
from whyload.runs.run import Run
from whyload.wording import series

FALLBACK = FACTS.observed(
    "instruction files",
    "AGENTS.md is a fallback. Any CLAUDE.md or CLAUDE.local.md in the launch folder or above turns "
    "off every AGENTS.md, nested ones too.",
    "agents-md-alone",
    "agents-md-beside-claude-md",
    "agents-md-off-by-ancestor",
    "agents-md-off-by-local-file",
    "agents-md-switches",
)
NESTED = FACTS.observed(
    "nested files",
    "A nested AGENTS.md loads on a read but not on an edit or a write, and a CLAUDE.md in its "
    "folder displaces it.",
    "agents-md-nested",
    "agents-md-imports",
)
SETTING = FACTS.observed(
    "settings",
    "The instructionFiles option loads AGENTS.md always or never. Only personal settings count.",
    "agents-md-setting-both",
    "agents-md-setting-off",
)

REPEATS = FACTS.observed(
    "instruction files",
    "An AGENTS.md is left out if a project CLAUDE.md or rule that loads has the same text, or, for "
    "a nested one, if a launch file or a CLAUDE.md on its way has. A later rule is no bar.",
    "agents-md-like-a-rule",
    "agents-md-both-duplicates",
    "agents-md-copies",
    "agents-md-and-rules",
)
CAP = FACTS.observed(
    "size limits",
    "If one read brings over 100,000 characters of AGENTS.md, only the first 2,000 are sent.",
    "agents-md-long-nested",
)

MAX_NESTED = 100_000
NAMES = ("AGENTS.md", ".claude/AGENTS.md")
_PLUGINS = ("cc-plugin-agents-md@builtin", "agents-md@builtin")
_OPTION = "instructionFiles"


class Mode(StrEnum):
    FALLBACK = "claude-md-or-agents-md"
    BOTH = "claude-md-and-agents-md"
    NEVER = "claude-md"
    MANAGED_ONLY = "managed-only"


def chosen_mode(config: Config) -> tuple[Mode, tuple[Cause, ...]]:
    """Return the mode, and where it is set, or else where someone tried in vain to set it."""
    chosen: tuple[Mode, tuple[Cause, ...]] = Mode.FALLBACK, ()
    for layer in config.layers:
        for plugin in _PLUGINS:
            value = dig(layer.table, "pluginConfigs", plugin, "options", _OPTION)
            if value not in list(Mode):
                continue
            at = layer.cause(_OPTION)
            if layer.in_project:
                reason = f"{_OPTION} has no effect in a project's settings"
                fix = "set it in ~/.claude/settings.json, or import AGENTS.md from CLAUDE.md"
                problem = Problem(Code.BAD_CONFIG, reason, fix, (at,), SETTING)
                config.run.notice(at.path, at.line, problem)
                chosen = chosen[0], (*chosen[1], at)
            else:
                chosen = Mode(value), (at,)
    return chosen


def switched_off(mode: Mode, causes: tuple[Cause, ...]) -> Problem:
    reason = f"the {_OPTION} option is set to {mode}"
    return Problem(Code.DISABLED, reason, f"set it to {Mode.BOTH}", causes, SETTING)


def unlike(entries: list[Entry], others: list[Entry], visit: Visit) -> list[Entry]:
    """The entries whose text is not that of one of `others`. The rest are noted as twins."""
    if not entries:
        return []
    texts = {javascript.trim(other.text): other.item.path for other in others}
    pairs = [(entry, texts.get(javascript.trim(entry.text))) for entry in entries]
    visit.twins += [(entry.item, twin) for entry, twin in pairs if twin]
    return [entry for entry, twin in pairs if not twin]


def too_long(size: int) -> Problem:
    reason = f"the read brings {size:,} characters of AGENTS.md, so only a preview is sent"
    return Problem(Code.CUT, reason, f"keep them under {MAX_NESTED:,}", fact=CAP)


def displaced(run: Run, path: str, rivals: list[str], settings: tuple[Cause, ...]) -> Problem:
    names = series(map(run.show, rivals), most=3)
    reason = f"AGENTS.md is only a fallback, which {names} turns off in every folder"
    causes = (*map(Cause, rivals), *settings)
    return Problem(Code.SHADOWED, reason, _how_to_import(run, path), causes, FALLBACK)


def not_yet_read(run: Run, path: str) -> Problem:
    reason, fact = f"version {run.harness.version} reads no AGENTS.md", changes.READS_AGENTS_MD.fact
    return Problem(Code.NOT_READ, reason, _how_to_import(run, path), (), fact)


def _how_to_import(run: Run, path: str) -> str:
    beside = paths.child(paths.parent(path), "CLAUDE.md")
    if run.tree.exists(beside):
        return f"add the line @AGENTS.md to {run.show(beside)}"
    return f"create {run.show(beside)} with the line @AGENTS.md"
