"""Files that OpenCode never looks at, and personal files that are nearly where it looks."""

import re
from collections.abc import Iterator, Mapping

from whyload import paths
from whyload.harnesses.opencode import (
    advice,
    agents,
    commands,
    extensions,
    instructions,
    servers,
    skills,
)
from whyload.harnesses.opencode.idle_settings import IdleSettings
from whyload.harnesses.opencode.layout import (
    CHAIN,
    CLAUDE_SWITCH,
    CONFIG_FOLDERS,
    NO_PROJECT,
    Layout,
)
from whyload.mechanisms.callables import Skills
from whyload.mechanisms.near_misses import NearMisses, Stray, misnamed_skills, reject_undecided
from whyload.model import TEXT_KINDS, Candidate, Cause, Code, Fact, Item, Kind, Problem
from whyload.runs.naming import name_in
from whyload.runs.run import Run

_MEANT_AS_INSTRUCTIONS = ("agents.md", "agent.md", "agents.md.txt", "claude.md")
_OTHER_VENDORS: Mapping[Kind, tuple[str, str, Fact]] = {
    Kind.AGENT: (
        "it reads subagents from {dir}/agents/ and {config} only",
        "copy it to {dir}/agents/, less any `tools` list or `color` name: they stop the start",
        agents.DISCOVERY,
    ),
    Kind.PROMPT: (
        "it reads commands from {dir}/commands/ and {config} only",
        "{how} {dir}/commands/{name}.md",
        commands.DISCOVERY,
    ),
    Kind.HOOK: ("it runs no shell hooks", "write a plugin in {dir}/plugins/", extensions.PLUGINS),
    Kind.MCP: (
        "it reads MCP servers from {config} only",
        "declare them there, under `mcp`",
        servers.MCP,
    ),
}


class OpenCodeNearMisses(NearMisses):
    other_vendors = _OTHER_VENDORS  # the reason, the fix and the fact for their files

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.layout, self._idle = run.use(Layout), run.use(IdleSettings)
        self._instructions = run.use(instructions.OpenCodeInstructions)
        self.dir, self.config = self.harness.names["dir"], self.harness.names["config"]

    def send(self) -> None:
        run, layout = self.run, self.layout
        personal = dict.fromkeys([layout.personal, paths.child(layout.home, self.dir)])
        if self._instructions.is_wanted:
            self._idle.reject_instructions()
            for folder in personal:
                reject_undecided(run, self._stray_instructions(folder))
        if run.use(Skills).is_wanted:
            self._idle.reject_skills()
            for folder in personal:
                reject_undecided(run, misnamed_skills(run, f"{folder}/skills", skills.DISCOVERY))
        if (listed := run.use(agents.OpenCodeAgents)).is_wanted:
            self._idle.reject_prompt_files()
            for agent in listed.named.values():
                if agent.definition and (path := agent.definition.item.path).endswith(".md"):
                    self.review_agent_file(path)

    def review_agent_file(self, path: str) -> None:
        advice.file_references(self.run, path, self.run.tree.text(path) or "")

    def _stray_instructions(self, folder: str) -> Iterator[Stray]:
        run, right = self.run, self._instructions.personal_files[0]
        for name in run.tree.listing(folder):
            if name.lower() not in _MEANT_AS_INSTRUCTIONS:
                continue
            path, reason = paths.child(folder, name), f"its personal file is {run.show(right)}"
            code, fact, cause = Code.MISPLACED, instructions.USER_FILE, Cause(path)
            if self.layout.extra:
                reason = f"{self.layout.variable('CONFIG_DIR')} is set, so {reason}"
                fact = CONFIG_FOLDERS
                if run.tree.is_file(right):
                    code, cause = Code.SHADOWED, Cause(right)
            fix = f"move its text there, or list it under `instructions` in {self.config}"
            yield Item(path, Kind.INSTRUCTION), Problem(code, reason, fix, (cause,), fact)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        path, kind = candidate.path, candidate.kind
        is_text = kind in TEXT_KINDS
        if is_text and (near := self._idle.near_entry(path)):
            return near
        if switch := self._switch_against(path):
            return Problem(Code.DISABLED, f"{switch} is set", "unset it", fact=CLAUDE_SWITCH)
        if re.search(rf"{self.harness.names['program']}/plugins?/.+\.[cm]?[jt]s$", path):
            reason = "only .js and .ts files directly in a config folder's plugins/ are found"
            fix = f"move it there, or name it under `plugin` in {self.config}"
            return Problem(Code.MISPLACED, reason, fix, fact=extensions.PLUGINS)
        if kind is Kind.SKILL:
            return self._skill(candidate)
        if is_text:
            return self.why_text_unread(candidate)
        return None if self._is_in_own_folder(path) else self._other_vendors(candidate)

    def _is_in_own_folder(self, path: str) -> bool:
        return any(f"/{name}/" in path for name in self.layout.dot_names)

    def _switch_against(self, path: str) -> str | None:
        for root, variables in skills.SHARED_ROOTS.items():
            if path.endswith("/SKILL.md") and f"/{root}/" in path:
                return self.layout.switch(*variables)
        names = (*self._instructions.names, self.config, f"{self.config}c")
        is_own = self._is_in_own_folder(path) or paths.name(path) in names
        return self.layout.switch(NO_PROJECT) if is_own else None

    def _other_vendors(self, candidate: Candidate) -> Problem | None:
        if candidate.kind not in self.other_vendors:
            return None
        (reason, fix, fact), path = self.other_vendors[candidate.kind], candidate.path
        how = "copy or link it to" if path.endswith(".md") else "rewrite it as"
        words = {**self.harness.names, "how": how, "name": name_in(path)}
        return Problem(Code.NOT_READ, reason.format_map(words), fix.format_map(words), fact=fact)

    def _skill(self, candidate: Candidate) -> Problem | None:
        run, path, own = self.run, candidate.path, self.dir
        if paths.name(path) != "SKILL.md":
            return None
        if "/." in path.partition(f"/{own}/skill")[2]:
            reason, fix = f"hidden folders are not searched in {own}", "drop the dot from its name"
            return Problem(Code.MISPLACED, reason, fix, fact=skills.DISCOVERY)
        if candidate.owner is None and paths.is_within(path, run.env.root):
            folder = run.show(paths.parent(paths.parent(path)))
            reason = (
                f"it is in no skills folder of {own}, .agents or .claude, nor in `skills.paths`"
            )
            fix = f"move it to {own}/skills/, or add {folder} to `skills.paths` in {self.config}"
            return Problem(Code.NOT_READ, reason, fix, fact=skills.DISCOVERY)
        return None

    def why_text_unread(self, candidate: Candidate) -> Problem | None:
        run, path, chain = self.run, candidate.path, self.harness.instructions
        name, folder = paths.name(path), paths.parent(path)
        fix = f"list {run.show(path)} under `instructions` in {self.config}"
        if name in chain.names and paths.is_within(self.layout.root, folder):
            reason = "it is above the git root, where the search ends"
            return Problem(Code.NOT_READ, reason, fix, fact=CHAIN)
        if candidate.kind is Kind.RULE:
            reason = "it reads no rules folder unless `instructions` names the files"
            fix += "; it then always loads"
            return Problem(Code.NOT_READ, reason, fix, fact=instructions.LISTED)
        if paths.is_within(path, self.layout.personal):
            personal = run.show(self._instructions.personal_files[0])
            reason = f"its one personal file is {personal}, or else ~/.claude/CLAUDE.md"
            return Problem(Code.NOT_READ, reason, fix, fact=instructions.USER_FILE)
        if not paths.is_within(path, run.env.root):
            return None  # the general answer says where it is
        if name in chain.names and candidate.owner not in (None, folder):
            reason = f"a launch looks for {name} beside {paths.name(folder)}/, not in it"
            return Problem(Code.NOT_READ, reason, f"move it up, or {fix}", fact=chain.fact)
        if name.lower() in (*_MEANT_AS_INSTRUCTIONS, "context.md"):
            return None  # a near miss, which the general answer names
        reason = "it reads AGENTS.md, CLAUDE.md or CONTEXT.md, and what `instructions` lists"
        return Problem(Code.NOT_READ, reason, fix, fact=chain.fact)
