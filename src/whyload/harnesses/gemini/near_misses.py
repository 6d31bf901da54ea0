"""Why the harness never looks at a file, where the general answer would mislead."""

from collections.abc import Iterable

from whyload import paths
from whyload.harnesses.gemini.agents import LINKS
from whyload.harnesses.gemini.commands import DEFINED
from whyload.harnesses.gemini.context import DEFAULT_NAME, NAMES, Context
from whyload.harnesses.gemini.idle_settings import named_in_vain, near_entry
from whyload.harnesses.gemini.imports import quoted_import
from whyload.harnesses.gemini.settings import PROJECT_FILE
from whyload.harnesses.gemini.skills import FOLDERS, LAYOUT, ROOTS
from whyload.harnesses.gemini.strays import strays_of
from whyload.harnesses.gemini.system_prompt import OVERRIDE, VARIABLE
from whyload.mechanisms.near_misses import NearMisses, Stray
from whyload.mechanisms.settings import Settings
from whyload.model import TEXT_KINDS, Candidate, Code, Kind, Problem
from whyload.runs.run import Run
from whyload.wording import nearest, series


class GeminiNearMisses(NearMisses):
    def strays(self) -> Iterable[Stray]:
        return strays_of(self.run)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        return _why_unread(self.run, candidate)


def _why_unread(run: Run, candidate: Candidate) -> Problem | None:
    path, settings, context = candidate.path, run.use(Settings), run.use(Context)
    is_text = candidate.kind in TEXT_KINDS
    if is_text and (problem := near_entry(run, settings, path)):
        return problem
    if path.endswith("/.gemini/system.md"):
        reason = f"it replaces the system prompt only while {VARIABLE} is set"
        return Problem(Code.NOT_READ, reason, f"put {VARIABLE}=1 in .gemini/.env", (), OVERRIDE)
    if candidate.kind is Kind.INSTRUCTION:
        # A file with an owner is context in its own right, and prose may well just quote its name.
        quoted = None if candidate.owner else quoted_import(run, path)
        return quoted or _why_unnamed(run, settings, context, candidate)
    if candidate.kind is Kind.SKILL and candidate.owner:
        return _why_no_skill(paths.relative(path, candidate.owner))
    if candidate.kind is Kind.RULE:
        fix = f"import it from {DEFAULT_NAME}, at the root or in the folder that it is about"
        return Problem(Code.NOT_READ, "it has no rule files, and no glob scopes", fix, (), NAMES)
    if "/.gemini/" in path and not (candidate.kind is Kind.PROMPT and path.endswith(".md")):
        return None
    return _why_not_converted(candidate)


def _why_not_converted(candidate: Candidate) -> Problem | None:
    """Another harness's agent or command, which neither a move nor a link would bring."""
    name = paths.name(candidate.path).partition(".")[0]
    if candidate.kind is Kind.AGENT:
        reason = "it reads subagents from .gemini/agents/ only, and skips a symlink there"
        fix = f"copy it to .gemini/agents/{name}.md, with only Gemini's keys and tool names"
        return Problem(Code.NOT_READ, reason, fix, (), LINKS)
    if candidate.kind is Kind.PROMPT:
        reason = "it reads commands only as TOML files in .gemini/commands/"
        fix = f"write its text as the `prompt` of .gemini/commands/{name}.toml"
        code = Code.MISPLACED if "/.gemini/" in candidate.path else Code.NOT_READ
        return Problem(code, reason, fix, (), DEFINED)
    return None


def _why_no_skill(written: str) -> Problem | None:
    folder, _, below = written.partition("/skills/")
    parts = below.split("/")
    if f"{folder}/skills" not in ROOTS and len(parts) == 2 and parts[1] == "SKILL.md":
        reason = f"it reads skills from {series(ROOTS)} only"
        fix = f"link it: make .agents/skills/{parts[0]} a symlink to its folder"
        return Problem(Code.NOT_READ, reason, fix, (), FOLDERS)
    if len(parts) == 2 and parts[0].startswith("."):
        reason, fix = "a hidden folder is not searched for skills", "rename it without the dot"
        return Problem(Code.MISPLACED, reason, fix, (), LAYOUT)
    return None


def _why_unnamed(
    run: Run, settings: Settings, context: Context, candidate: Candidate
) -> Problem | None:
    name = paths.name(candidate.path)
    if name in context.names:
        if paths.is_within(candidate.path, run.env.root) and "/.gemini/" in candidate.path:
            reason = "in a project it counts beside the .gemini folder, and not inside it"
            return Problem(Code.NOT_READ, reason, "move it up one folder", (), NAMES)
        if not paths.is_within(paths.parent(run.env.root), paths.parent(candidate.path)):
            return None
        reason = "it is above the project, and the search for context stops at its root"
        fix = f"move its text to the project's {DEFAULT_NAME}, or to ~/.gemini/{DEFAULT_NAME}"
        return Problem(Code.NOT_READ, reason, fix, (), NAMES)
    if problem := named_in_vain(run, settings, name):
        return problem
    is_plain = candidate.owner == paths.parent(candidate.path)
    is_near = nearest(name, context.names, cutoff=0.88)
    if is_near or not (is_plain and paths.is_within(candidate.path, run.env.root)):
        return None
    reason = f"it reads only files named {series(context.names, 'or')}"
    fix = (
        f'add "{name}" to `context.fileName` in {PROJECT_FILE}, '
        f"or put the line @{name} in a {DEFAULT_NAME} beside it"
    )
    return Problem(Code.NOT_READ, reason, fix, settings.causes("context", "fileName"), NAMES)
