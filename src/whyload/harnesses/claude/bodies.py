"""What invoking a skill or a command sends: its body, filled in, and the files that it names."""

import re

from whyload import paths
from whyload.harnesses.claude.arguments import substitute
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.listing import LISTING
from whyload.harnesses.claude.skill_files import Skill
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.locations import Folders
from whyload.model import Code, Item, Kind, Problem, Tier
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.runs.shell import Command

BODY = FACTS.observed(
    "skills",
    "Invoking sends the body once, comments and all, with its shell commands run. An @path in it "
    "starts at the launch folder. With `context: fork` only a subagent gets it.",
    "skill-body-on-invocation",
    "skill-context-fork",
    "skill-shell-failure",
)
MENTIONS = FACTS.observed(
    "commands",
    "An @path in a prompt or a command attaches that file, and counts as a read of it even "
    "if there is no such file. One that came whole after the launch is not sent again.",
    "mention-missing-file",
    "mention-repeated",
    "prompt-mention",
    "prompt-mention-order",
    "prompt-mention-agents",
    "command-expansion",
)

_CALL_WRAPPER = Wrapper(67, names=1)  # the tags around a prompt's /name
_SHELL = regex(r"```!\s*+(.*?)\n?```|(?<!\S)!`([^`]+)`", re.DOTALL)
_MENTION = regex(r'(?<!\S)@(?:"([^"]+)"|(\S+)\b)')


class _CommandFailure(Exception):
    pass


def filled_in(config: Config, skill: Skill, arguments: str = "") -> str | None:
    """Return the text that is sent, or None if one of its shell commands fails."""
    text = substitute(skill.page.body, arguments, skill.page.names("arguments"))
    text = text.replace("${CLAUDE_SKILL_DIR}", paths.parent(skill.item.path))
    text = text.replace("${CLAUDE_PROJECT_DIR}", config.run.env.cwd)
    if skill.plugin:
        text = text.replace("${CLAUDE_PLUGIN_ROOT}", skill.plugin.folder)
    if config.value("disableSkillShellExecution") is True:
        return _SHELL.sub("", text)
    try:
        return _SHELL.sub(lambda found: _output(config.run, skill.item, found), text)
    except _CommandFailure as failure:
        config.run.refuse_step(f"the command `{failure}` in {skill.name} fails")
        return None


def send_body(run: Run, skill: Skill, text: str) -> None:
    wrapper = LISTING.body_wrapper.around(paths.parent(skill.path))
    run.send(skill.item, text, skill.tier, BODY, wrapper=wrapper)


def send_called(run: Run, skill: Skill, text: str) -> None:
    """Send the body of the skill that the prompt calls."""
    run.frame(_CALL_WRAPPER.around(name=skill.name))
    send_body(run, skill, text)


def mentioned_files(run: Run, text: str) -> list[str]:
    """List the paths that count as read, whether or not they exist."""
    written = ((quoted or bare).partition("#")[0] for quoted, bare in _MENTION.findall(text))
    found = (run.use(Folders).locate(path) for path in written)
    return [path for path in dict.fromkeys(found) if not run.tree.is_folder(path)]


def attach(run: Run, path: str) -> None:
    item = Item(path, Kind.RESOURCE)
    if text := run.read(item):
        run.send(item, text, Tier.INVOKED, MENTIONS, trigger=f"{run.trigger}, named with @")


def _output(run: Run, item: Item, found: re.Match[str]) -> str:
    line = found[1] or found[2] or ""
    [output] = run.execute([Command(line, run.env.cwd)], [item])
    if output is None:
        reason = "the output of its shell commands is added, and whyload did not run them"
        run.notice(item.path, None, Problem(Code.UNPREDICTABLE, reason, "", fact=BODY))
        return found[0]
    if output.status:
        raise _CommandFailure(line)
    return (output.stdout + output.stderr).strip()
