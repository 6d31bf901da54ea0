"""The hooks that skills and agents declare in their frontmatter."""

from whyload import paths
from whyload.formats.hook_tables import handlers
from whyload.formats.settings import table_at
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import Page
from whyload.harnesses.claude.hook_config import Registered, hook_of
from whyload.harnesses.claude.plugins import Plugin
from whyload.harnesses.claude.skill_files import Skill
from whyload.model import Cause, Code, Problem

CONDITIONS = FACTS.observed(
    "hooks",
    "A handler's `if` narrows it to some calls, and a skill's own hooks run once it is invoked, "
    "unless it has `context: fork`.",
    "skill-fork-model-and-hooks",
    "hook-in-frontmatter",
    "hook-on-refused-step",
)
OF_AGENTS = FACTS.observed(
    "hooks",
    "Hooks in an agent's frontmatter add nothing to a subagent's first request or to its parent. "
    "They do run for the main agent: a project's, only with a record of trust.",
    "hook-in-agent",
    "agent-as-main",
    "agent-as-main-trusted",
)

_BEFORE_A_SUBAGENT = {"SessionStart", "SubagentStart", "UserPromptSubmit"}


def skill_hooks(config: Config, skill: Skill) -> list[Registered]:
    """The hooks in a skill's frontmatter, which run from its invocation on, unless it forks."""
    if skill.forks:
        return []
    return _frontmatter_hooks(config, skill.item.path, skill.page, skill.plugin)


def main_agent_hooks(config: Config, path: str, page: Page) -> list[Registered]:
    is_trusted = config.project_state.get("hasTrustDialogAccepted") is True
    if is_trusted or paths.is_within(path, config.personal):
        return _frontmatter_hooks(config, path, page, None)
    if page.fields.get("hooks"):
        reason = "its hooks run only once the folder's trust dialog has been accepted"
        at, fix = Cause(path, page.lines.get("hooks")), "accept it in an interactive session"
        config.run.notice(path, at.line, Problem(Code.UNTRUSTED, reason, fix, (at,), OF_AGENTS))
    return []


def check_subagent_hooks(config: Config, path: str, page: Page) -> None:
    for event in sorted(table_at(page.fields, "hooks").keys() & _BEFORE_A_SUBAGENT):
        reason = f"a {event} hook in an agent's own frontmatter does not run for the subagent"
        fix = "move it to SubagentStart in settings.json, with the agent's name as the matcher"
        at = config.run.place(path, "hooks", event)
        config.run.notice(path, at.line, Problem(Code.HOOK_UNHEARD, reason, fix, (at,), OF_AGENTS))


def _frontmatter_hooks(
    config: Config, path: str, page: Page, plugin: Plugin | None
) -> list[Registered]:
    if config.get("disableAllHooks") is True:
        return []
    found = []
    for handler in handlers(page.fields.get("hooks")):
        if hook := hook_of(config, path, handler):
            config.run.hook(hook, CONDITIONS)
            found.append(Registered(hook, handler, plugin))
    return found
