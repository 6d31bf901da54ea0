"""Why the harness never looks at a file, where the general answer would mislead."""

from collections.abc import Iterable
from functools import cached_property

from whyload import paths
from whyload.harnesses.copilot import instructions, rules, skill_files
from whyload.harnesses.copilot.imports import unexpanded
from whyload.harnesses.copilot.layout import PERSONAL_FOLDER, SEARCH, VARIABLES, Layout
from whyload.harnesses.copilot.servers import MCP
from whyload.harnesses.copilot.strays import strays
from whyload.mechanisms import locations
from whyload.mechanisms.near_misses import NearMisses, Stray
from whyload.model import Candidate, Cause, Code, Kind, Problem
from whyload.runs.run import Run

_NO_IMPORTS = (Kind.RULE, Kind.SKILL, Kind.AGENT, Kind.PROMPT)


class CopilotNearMisses(NearMisses):
    def strays(self) -> Iterable[Stray]:
        return strays(self.run)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        run, layout = self.run, self.run.use(Layout)
        problem = self._imported_in_vain.get(candidate.path) or _out_of_reach(
            run, layout, candidate
        )
        explain = _EXPLAINERS.get(candidate.kind)
        return problem or (explain(run, layout, candidate) if explain else None)

    @cached_property
    def _imported_in_vain(self) -> dict[str, Problem]:
        """The files that rules, skills, agents and GEMINI.md, which expand none, try to import."""
        run, root = self.run, self.run.use(Layout).root
        sent = [d for d in run.ledger.all() if d.tier]
        plain = [d for d in sent if d.kind in _NO_IMPORTS or paths.name(d.path) == "GEMINI.md"]
        return dict(found for d in plain for found in unexpanded(run, d.path, d.text, root))


def _out_of_reach(run: Run, layout: Layout, candidate: Candidate) -> Problem | None:
    path = candidate.path
    if paths.is_within(path, paths.child(layout.home, ".claude")):
        reason, fix = (
            "it reads nothing from ~/.claude",
            f"move or link it under {run.show(layout.personal)}",
        )
        return Problem(Code.NOT_READ, reason, fix, fact=instructions.AT_START)
    usual = paths.child(layout.home, PERSONAL_FOLDER.folder)
    if usual != layout.personal and paths.is_within(path, usual):
        reason = f"COPILOT_HOME puts {run.show(layout.personal)} in the place of ~/.copilot"
        return Problem(Code.NOT_READ, reason, "move it there", fact=VARIABLES)
    if candidate.owner and paths.is_within(paths.parent(layout.root), candidate.owner):
        reason = f"the search stops below it, at {layout.root}"
        fix = "launch from its folder, or copy it into the project"
        return Problem(Code.NOT_READ, reason, fix, fact=SEARCH)
    return None


def _instruction(run: Run, layout: Layout, candidate: Candidate) -> Problem | None:
    if candidate.path.endswith(f"/{instructions.DOT_CLAUDE_FILE}"):
        reason = ".claude/CLAUDE.md does not count in the root or the launch folder"
        fix = "move it up to CLAUDE.md, or import it from there with @.claude/CLAUDE.md"
        return Problem(Code.NOT_READ, reason, fix, fact=instructions.DOT_CLAUDE)
    return None


def _rule(run: Run, layout: Layout, candidate: Candidate) -> Problem | None:
    for name, suffix in rules.FOLDERS.items():
        folder = paths.child(candidate.owner or layout.root, name)
        if not paths.is_within(candidate.path, folder):
            continue
        if not candidate.path.lower().endswith(suffix):
            reason = f"only files that end in {suffix} count in {name}"
            fix = f"rename it to {paths.name(candidate.path).partition('.')[0]}{suffix}"
            return Problem(Code.MISPLACED, reason, fix, fact=rules.DISCOVERY)
        for inner in paths.upward(paths.parent(candidate.path), folder)[:-1]:
            if run.tree.is_link(inner):
                return _not_entered(run, inner, candidate)
        return _hidden(candidate.path, folder)
    real = run.tree.resolve(candidate.path) or candidate.path
    for name in rules.FOLDERS:
        for link in run.tree.links_in(paths.child(layout.root, name)):
            target = run.tree.resolve(link)
            if target and paths.is_within(paths.parent(real), target):
                return _not_entered(run, link, candidate)
    return None


def _not_entered(run: Run, link: str, candidate: Candidate) -> Problem:
    reason = f"{run.show(link)} is a linked folder, which is not entered"
    causes = (Cause(link), Cause(candidate.path))
    return Problem(Code.LINK_REFUSED, reason, "link the files one by one", causes, rules.DISCOVERY)


def _skill(run: Run, layout: Layout, candidate: Candidate) -> Problem | None:
    for name in locations.in_project(skill_files.ROOTS):
        root = paths.child(candidate.owner or layout.root, name)
        if not paths.is_within(candidate.path, root):
            continue
        if paths.parent(candidate.path) == root:
            reason = "a skill is a folder that holds a file named SKILL.md"
            fix = f"move it to {name}/{paths.stem(candidate.path)}/SKILL.md"
            return Problem(Code.MISPLACED, reason, fix, fact=skill_files.DISCOVERY)
        for folder in paths.upward(paths.parent(candidate.path), root)[1:]:
            if run.tree.exists(outer := paths.child(folder, "SKILL.md")):
                reason = f"the search does not go below {run.show(outer)}"
                fix = "move it out of that skill's folder"
                return Problem(Code.MISPLACED, reason, fix, (Cause(outer),), skill_files.DISCOVERY)
        return _hidden(candidate.path, root)
    return None


def _prompt(run: Run, layout: Layout, candidate: Candidate) -> Problem | None:
    if not candidate.path.endswith(".prompt.md"):
        return None
    reason = "prompt files work in editors; the CLI does not read them"
    fix = f"make it a skill: .github/skills/{paths.name(candidate.path).partition('.')[0]}/SKILL.md"
    return Problem(Code.NOT_READ, reason, fix, fact=skill_files.COMMAND_FILES)


def _servers(run: Run, layout: Layout, candidate: Candidate) -> Problem | None:
    if not candidate.path.endswith("/.vscode/mcp.json"):
        return None
    fix = "copy its servers to .mcp.json, under `mcpServers`"
    return Problem(Code.NOT_READ, "the CLI does not read VS Code's servers", fix, fact=MCP)


def _hidden(path: str, folder: str) -> Problem | None:
    if "/." not in f"/{paths.relative(path, folder)}":
        return None
    return Problem(Code.MISPLACED, "hidden files and folders are skipped", "drop the leading dot")


_EXPLAINERS = {
    Kind.INSTRUCTION: _instruction,
    Kind.RULE: _rule,
    Kind.SKILL: _skill,
    Kind.PROMPT: _prompt,
    Kind.MCP: _servers,
}
