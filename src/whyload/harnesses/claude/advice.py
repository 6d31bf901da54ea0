"""Near misses: settings that do nothing, and files in places where the harness does not look."""

from whyload import paths
from whyload.harnesses.claude import agents, hook_config, mcp, skill_files
from whyload.harnesses.claude.config import SETTINGS, Config
from whyload.harnesses.claude.instructions import LAUNCH
from whyload.model import Cause, Code, Kind, Problem
from whyload.session import Candidate, Run
from whyload.wording import nearest

# Only the keys that change what loads.
_KEYS = (
    *("hooks", "claudeMdExcludes", "skillOverrides", "outputStyle", "enabledPlugins"),
    *("autoMemoryEnabled", "skillListingBudgetFraction", "skillListingMaxDescChars"),
    *("disableAllHooks", "disableBundledSkills"),
)


def check_settings(config: Config) -> None:
    for layer in config.layers:
        for key, value in layer.table.items():
            if key == "mcpServers" and value:
                reason, fix = "servers in a settings file never start", "move them to .mcp.json"
            elif key in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse"):
                reason, fix = f"{key} at the top level never runs", "move it under `hooks`"
            elif key not in _KEYS and (meant := nearest(key, _KEYS, cutoff=0.88)):
                reason, fix = f"`{key}` has no effect", f"rename it to `{meant[0]}`"
            else:
                continue
            at = config.place(layer.path, key)
            fact = mcp.MCP if key == "mcpServers" else SETTINGS
            config.run.notice(at.path, at.line, Problem(Code.UNKNOWN_KEY, reason, fix, (at,), fact))


def why_unread(run: Run, candidate: Candidate) -> Problem | None:
    path, own = candidate.path, (Cause(candidate.path),)
    if path.endswith(("/.claude/hooks.json", "/.claude/hooks/hooks.json")):
        reason, fix = "only a plugin has a hooks.json", "move its `hooks` to .claude/settings.json"
        return Problem(Code.MISPLACED, reason, fix, own, hook_config.SOURCES)
    if path.endswith(("/.claude/mcp.json", "/.claude/.mcp.json")):
        reason, fix = "servers are not read from .claude/", "move it to .mcp.json beside .claude/"
        return Problem(Code.MISPLACED, reason, fix, own, mcp.MCP)
    if path.endswith("/.claude/CLAUDE.local.md"):
        reason, fix = "CLAUDE.local.md is not read from .claude/", "move it to the project root"
        return Problem(Code.MISPLACED, reason, fix, own, LAUNCH)
    if candidate.kind is Kind.SKILL:
        return _why_no_skill(path)
    if "/.claude/agents/" in path and not paths.is_within(path, run.env.root):
        reason, fix = "agents above the git root are not read", "move it to .claude/agents"
        if not paths.is_within(path, paths.child(run.env.home, ".claude")):
            return Problem(Code.NOT_READ, reason, fix, own, agents.DISCOVERY)
    return None


def _why_no_skill(path: str) -> Problem | None:
    name, own = paths.name(paths.parent(path)), (Cause(path),)
    if (below := path.partition("/.claude/skills/")[2]).count("/") > 1:
        reason = "a skill's folder must be directly in .claude/skills, and this one is deeper"
        fix = f"move or link its folder to .claude/skills/{name}"
        return Problem(Code.MISPLACED, reason, fix, own, skill_files.DISCOVERY)
    if below and "/" not in below:
        reason = "a skill must be a folder that holds a SKILL.md"
        fix = f"move it to .claude/skills/{'NAME' if below == 'SKILL.md' else paths.stem(path)}"
        return Problem(Code.MISPLACED, reason, f"{fix}/SKILL.md", own, skill_files.DISCOVERY)
    if "/.agents/skills/" in path:
        reason = "it reads skills from .claude/skills only, not from .agents/skills"
        fix = f"link it: ln -s ../../.agents/skills/{name} .claude/skills/{name}"
        return Problem(Code.NOT_READ, reason, fix, own, skill_files.DISCOVERY)
    return None
