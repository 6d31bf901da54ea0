"""Claude Code, as observed."""

from whyload.harnesses.claude import (
    agents,
    config,
    folders,
    hooks,
    instructions,
    plugin_layout,
    plugins,
    rules,
    servers,
    skills,
)
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.hook_rules import HOOKS, MAX_OUTPUT
from whyload.harnesses.claude.models import COST
from whyload.harnesses.claude.near_misses import ClaudeNearMisses
from whyload.harnesses.claude.session import ClaudeSession
from whyload.harnesses.claude.shell import SHELL
from whyload.harnesses.claude.skill_files import CommandFiles
from whyload.mechanisms.compaction import BodyCaps, Compaction, FileCaps, Return
from whyload.model import Basis
from whyload.spec.harness import Harness, PromptHook
from whyload.spec.program import Program

HARNESS = Harness(
    id="claude",
    name="Claude Code",
    basis=Basis.OBSERVED,
    facts=FACTS,
    program=Program("claude", "@anthropic-ai/claude-code"),
    home=folders.HOME,
    settings=config.LAYERS,
    instructions=instructions.CHAIN,
    rules=rules.RULES,
    skills=skills.SKILLS,
    agents=agents.AGENTS,
    commands=skills.COMMAND_FILES,
    plugins=plugin_layout.STORE,
    hooks=HOOKS,
    servers=servers.SERVERS,
    shell=SHELL,
    compaction=Compaction(
        fact=FACTS.observed(
            "compaction",
            "Launch files and listings stay. Of the files that the model has had, nested CLAUDE.md "
            "files and rules among them, the five that changed last are sent again or named. One "
            "of over 20,000 characters comes with the next tool's result. The others, and "
            "AGENTS.md files, return on the next touch. Used skills are sent again, "
            "the latest first, up to 20,000 characters each and 100,000 in all. SessionStart hooks "
            "run again as `compact`; other hooks' output is dropped, PostCompact's too.",
            *("compact", "compact-launch", "compact-main-agent", "compact-skill-caps"),
            *("compact-many-files", "compact-agents-md", "compact-changed-files", "claude-compact"),
            "compact-long-files",
        ),
        scoped=Return.ON_TOUCH,
        files=FileCaps(count=5, each=20_000),
        bodies=BodyCaps(each=20_000, total=100_000),
        start_source="compact",
    ),
    cost=COST,
    session=ClaudeSession,
    quirks=(
        folders.ClaudeFolders,
        config.Config,
        instructions.ClaudeInstructions,
        rules.ClaudeRules,
        skills.ClaudeSkills,
        agents.ClaudeAgents,
        CommandFiles,
        plugins.ClaudePlugins,
        hooks.ClaudeHooks,
        servers.ClaudeServers,
        ClaudeNearMisses,
    ),
    borrows=("AGENTS.md",),
    more_signs=(".claude",),
    prompt_hook=PromptHook(
        event="UserPromptSubmit",
        cap=MAX_OUTPUT,
        expands_slash=True,
        foreign_variable="COPILOT_CLI",
        own_key="permission_mode",
    ),
)
