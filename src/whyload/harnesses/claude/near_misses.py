"""Files that the harness never looks at, though they lie near a place where it does."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.errors import ParseError
from whyload.formats.settings import table_at
from whyload.harnesses.claude import agents, hook_rules, servers, skill_files
from whyload.harnesses.claude.config import SETTINGS, parse_settings
from whyload.harnesses.claude.folders import ClaudeFolders
from whyload.harnesses.claude.instructions import LAUNCH
from whyload.harnesses.claude.plugin_layout import plugin_folders
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.near_misses import (
    NearMisses,
    has_header,
    reject_undecided,
    skills_in_other_form,
)
from whyload.mechanisms.plugins import Plugin, PluginPart, Plugins
from whyload.mechanisms.plugins.search import PluginSearch
from whyload.model import Candidate, Cause, Code, Item, Kind, Problem
from whyload.runs.ledger import silenced
from whyload.runs.naming import skill_home
from whyload.runs.run import Run
from whyload.wording import series

_TO_MEMORY = Kind.INSTRUCTION, "import it from the CLAUDE.md beside it, or rename it so", LAUNCH
_TO_STATE = Kind.MCP, "add its servers with `claude mcp add --scope user`", servers.MCP
_PERSONAL = {
    **dict.fromkeys(["AGENTS.md", "CLAUDE.local.md", "claude.md", "Claude.md"], _TO_MEMORY),
    **dict.fromkeys(["mcp.json", ".mcp.json"], _TO_STATE),
    "settings.local.json": (Kind.SETTINGS, "merge it into settings.json", SETTINGS),
    "hooks.json": (Kind.HOOK, "move its `hooks` to settings.json", hook_rules.SOURCES),
}


class ClaudeNearMisses(NearMisses):
    def send(self) -> None:
        run, folders = self.run, self.run.use(ClaudeFolders)
        wants_skills = run.use(Skills).is_wanted
        if not paths.is_within(folders.personal, run.env.root):
            _personal_files(run, folders.personal)
            for path in (
                _misplaced_skills(run, f"{folders.personal}/skills") if wants_skills else ()
            ):
                if problem := _why_no_skill(run, path):
                    run.reject(Item(path, Kind.SKILL), problem)
        for top in (folders.personal, paths.child(run.env.cwd, ".claude")) if wants_skills else ():
            reject_undecided(run, skills_in_other_form(run, f"{top}/skills", skill_files.DISCOVERY))
        for plugin in run.use(Plugins).enabled if wants_skills else ():
            _misplaced_in_plugin(run, plugin)
        if wants_skills and folders.git_root and not folders.main_checkout:
            _skills_above(run, folders.git_root)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        run, path, own = self.run, candidate.path, (Cause(candidate.path),)
        if path == run.use(ClaudeFolders).state_file:
            return _why_no_server(run, path)
        if path.endswith(("/.claude/hooks.json", "/.claude/hooks/hooks.json")):
            reason, fix = (
                "only a plugin has a hooks.json",
                "move its `hooks` to .claude/settings.json",
            )
            return Problem(Code.MISPLACED, reason, fix, own, hook_rules.SOURCES)
        if path.endswith(("/.claude/mcp.json", "/.claude/.mcp.json")):
            reason, fix = (
                "servers are not read from .claude/",
                "move it to .mcp.json beside .claude/",
            )
            return Problem(Code.MISPLACED, reason, fix, own, servers.MCP)
        if path.endswith("/.claude/CLAUDE.local.md"):
            reason, fix = "CLAUDE.local.md is not read from .claude/", "move it to the project root"
            return Problem(Code.MISPLACED, reason, fix, own, LAUNCH)
        if candidate.kind is Kind.SKILL:
            return _why_no_skill(run, path)
        if "/.claude/agents/" in path and not paths.is_within(path, run.env.root):
            reason, fix = "subagents above the git root are not read", "move it to .claude/agents"
            if not paths.is_within(path, paths.child(run.env.home, ".claude")):
                return Problem(Code.NOT_READ, reason, fix, own, agents.DISCOVERY)
        return None


def _why_no_server(run: Run, path: str) -> Problem | None:
    """Servers are all that the state file can add to a request."""
    try:
        state = parse_settings(run.tree.text(path) or "{}")
    except ParseError as error:
        reason = f"it is the agent's state file, and none of its servers starts: {error}"
        return Problem(
            Code.BAD_CONFIG, reason, "repair it", (Cause(path, error.line),), servers.MCP
        )
    key, projects = servers.SERVERS.key, table_at(state, "projects")
    if not (others := [folder for folder in projects if table_at(projects, folder, key)]):
        return None
    reason = (
        f"it is the agent's state file, and has servers only for {series(others, most=3)}, while "
        f"this project's key is {run.use(ClaudeFolders).project}"
    )
    fix = "add them here with `claude mcp add`, or for all projects with `--scope user`"
    return Problem(Code.NOT_READ, reason, fix, (run.place(path, others[0], key),), servers.MCP)


def _personal_files(run: Run, folder: str) -> None:
    for name in sorted(_PERSONAL.keys() & run.tree.listing(folder).keys()):
        kind, fix, fact = _PERSONAL[name]
        reason = f"{name} is not read from the personal folder"
        run.reject(Item(f"{folder}/{name}", kind), Problem(Code.MISPLACED, reason, fix, (), fact))
    usual, moved = paths.child(run.env.home, ".claude/CLAUDE.md"), f"{folder}/CLAUDE.md"
    if run.tree.is_file(usual) and not run.tree.exists(moved):
        reason = f"CLAUDE_CONFIG_DIR moves the personal folder to {run.show(folder)}"
        problem = Problem(Code.MISPLACED, reason, f"link it as {run.show(moved)}", (), SETTINGS)
        run.reject(Item(usual, Kind.INSTRUCTION), problem)


def _misplaced_skills(run: Run, folder: str) -> Iterator[str]:
    for name in run.tree.listing(folder):
        path = f"{folder}/{name}"
        if name.endswith(".md") and has_header(run, path):
            yield path
        elif path in plugin_folders(run, folder):
            continue
        elif not name.startswith(".") and not run.tree.exists(f"{path}/SKILL.md"):
            below = run.tree.walk(path, depth=2, hidden=False, order=str)
            yield from (file for file in below if paths.name(file).lower() == "skill.md")


def _misplaced_in_plugin(run: Run, plugin: Plugin) -> None:
    """A plugin that names its skills may keep others on purpose, and is left alone."""
    usual = paths.child(plugin.folder, "skills")
    if list(run.use(Plugins).parts(plugin).paths(PluginPart.SKILLS)) == [usual]:
        for stray in (Candidate(path, Kind.SKILL) for path in _misplaced_skills(run, usual)):
            if problem := run.use(PluginSearch).why_unread(stray):
                run.reject(stray.item, problem)


def _skills_above(run: Run, root: str) -> None:
    for folder in paths.upward(root)[1:]:
        if paths.is_within(run.env.home, folder):
            return
        for name in run.tree.listing(skills := paths.child(folder, ".claude/skills")):
            if run.tree.is_file(path := f"{skills}/{name}/SKILL.md"):
                reason = "the search for skills stops at the git root, and this one is above it"
                fix = f"launch in {run.show(folder)}, or link it into .claude/skills"
                causes, fact = (Cause(path),), skill_files.DISCOVERY
                problem = Problem(Code.LAUNCH_FOLDER, reason, fix, causes, fact)
                decision = silenced(Item(path, Kind.SKILL, name), problem)
                run.ledger.record(replace(decision, folder=folder))


def _why_no_skill(run: Run, path: str) -> Problem | None:
    name, own = paths.name(paths.parent(path)), (Cause(path),)
    if (below := path.partition("/.claude/skills/")[2]).count("/") > 1:
        reason = "a skill's folder must be directly in .claude/skills, and this one is deeper"
        fix = f"move or link its folder to .claude/skills/{name}"
        return Problem(Code.MISPLACED, reason, fix, own, skill_files.DISCOVERY)
    if below and "/" not in below:
        reason = "a skill must be a folder that holds a SKILL.md"
        fix = f"move it to .claude/skills/{skill_home(path)}"
        return Problem(Code.MISPLACED, reason, fix, own, skill_files.DISCOVERY)
    if below and paths.name(path) != "SKILL.md":
        reason = "the file's name must be exactly SKILL.md"
        return Problem(Code.MISPLACED, reason, "rename it to SKILL.md", own, skill_files.DISCOVERY)
    if not below and (link := _broken_link(run, path)):
        flaw = "is a symlink that leads nowhere" if run.tree.is_link(link) else "is a plain file"
        reason = f"it reads skills from .claude/skills only, and {run.show(link)} {flaw}"
        target = (
            paths.parent(path) if paths.name(link) == name else paths.parent(paths.parent(path))
        )
        fix = f"make {run.show(link)} a symlink to {paths.relative(target, paths.parent(link))}"
        return Problem(Code.NOT_READ, reason, fix, (Cause(link), *own), skill_files.DISCOVERY)
    if "/.agents/skills/" in path:
        reason = "it reads skills from .claude/skills only, not from .agents/skills"
        owner = "~/" if path.startswith(f"{run.env.home}/.agents/") else ""
        fix = f"link it: ln -s ../../.agents/skills/{name} {owner}.claude/skills/{name}"
        return Problem(Code.NOT_READ, reason, fix, own, skill_files.DISCOVERY)
    return None


def _broken_link(run: Run, skill: str) -> str | None:
    """Return the entry under .claude that was meant to lead to a skill kept elsewhere."""
    owner = skill.partition("/.agents/")[0] if "/.agents/" in skill else run.env.root
    folder = paths.child(owner, ".claude/skills")
    options = (folder, f"{folder}/{paths.name(paths.parent(skill))}")
    return next((at for at in options if run.tree.entry(at) and not run.tree.is_folder(at)), None)
