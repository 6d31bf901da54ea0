"""Commands, which cost nothing until the prompt calls one."""

import re

from whyload import paths
from whyload.formats import javascript
from whyload.formats.frontmatter import BOM
from whyload.harnesses.opencode import schema
from whyload.harnesses.opencode.agents import OpenCodeAgents
from whyload.harnesses.opencode.definitions import Merging
from whyload.harnesses.opencode.facts import FACTS
from whyload.harnesses.opencode.instructions import OpenCodeInstructions
from whyload.harnesses.opencode.layout import in_config_folders
from whyload.harnesses.opencode.page import HEADER
from whyload.mechanisms.callables import Commands
from whyload.mechanisms.collection import Clash, Collection, Naming
from whyload.model import Code, Item, Kind, Problem, Step, StepKind, Tier
from whyload.regexes import regex
from whyload.runs.shell import Command

DISCOVERY = FACTS.observed(
    "commands",
    "Commands are Markdown files in a config folder's command or commands, and the model is told "
    "of none. Every skill is a command too, of the lowest rank. .claude/commands is not read.",
    *("command-precedence", "skill-as-command"),
)
EXPANSION = FACTS.observed(
    "commands",
    "A command's body becomes the prompt, with arguments and !`shell` output filled in. An @path "
    "in it is attached as a read, nested instruction files included.",
    "command-expansion",
)
FACTS.observed(
    "commands",
    "A command runs under the agent that it names. With a subagent, or `subtask: true`, it runs "
    "in a child, and the main session then sees its text but no attached file.",
    *("command-agent", "command-subtask"),
)

COMMANDS = Collection(
    roots=in_config_folders("commands", "command"),
    files="**/*.md",
    fact=DISCOVERY,
    header=HEADER,
    naming=Naming.BY_FIELD,
    clash=Clash.LAST_WINS,
)

BUILT_IN = ("init", "review")
_READ_LINES, _READ_LINE_CHARS, _READ_BYTES = 2000, 2000, 51_200
_SHELL = regex(r"!`([^`]+)`")
_MENTION = regex(r"(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)", re.ASCII)
_ARGUMENT = regex(r"\"[^\"]*\"|'[^']*'|[^\s\"']+")
_POSITION = regex(r"\$([0-9]{1,9})")


class OpenCodeCommands(Merging, Commands):
    key, body_key, shape = "command", "template", staticmethod(schema.COMMAND)

    def send(self) -> None:
        run = self.run
        for name, command in self.defined.items() if self.is_wanted else ():
            how = f"it loads when the user types /{name}"
            run.hold(command.item, command.body, how, self.declared.fact)
            agent = command.fields.get("agent")
            if agent and agent not in run.use(OpenCodeAgents).named:
                cause, reason = command.cause("agent"), f"/{name} fails: there is no agent {agent}"
                fix = "name an agent that exists, or remove `agent`"
                run.notice(cause.path, cause.line, Problem(Code.BAD_CONFIG, reason, fix, (cause,)))

    def expand(self, item: Item, template: str, arguments: str) -> str:
        """A shell command that whyload may not run stays as written."""
        text = _with_arguments(template, arguments)
        commands = [Command(line, self.run.env.cwd) for line in _SHELL.findall(text)]
        outputs = iter(self.run.execute(commands, [item] * len(commands)))
        filled = _SHELL.sub(lambda found: out.stdout if (out := next(outputs)) else found[0], text)
        return javascript.trim(filled)

    def send_text(self, item: Item, text: str) -> None:
        self.run.send(item, text, Tier.INVOKED, EXPANSION, trigger=f"on /{item.name}")

    def attach(self, item: Item, text: str) -> None:
        run, layout = self.run, self.config.layout
        instructions = run.use(OpenCodeInstructions)
        for written in dict.fromkeys(_MENTION.findall(text)):
            path = layout.locate(written, layout.root)
            attached = Item(path, Kind.INSTRUCTION)
            if run.tree.is_file(path) and (content := run.read(attached)) is not None:
                how = f"on /{item.name}, which mentions {paths.name(path)}"
                run.send(attached, _as_read(content), Tier.INVOKED, EXPANSION, trigger=how)
                instructions.touch(Step(StepKind.READ, path))
        instructions.forget_reads()  # only the model's own reads are remembered


def _as_read(content: str) -> str:
    """Return what the read tool shows of a file."""
    lines = content.removeprefix(BOM).split("\n")[:_READ_LINES]
    shown = "\n".join(javascript.head(line, _READ_LINE_CHARS) for line in lines).encode()
    if len(shown) > _READ_BYTES:
        shown = shown[: _READ_BYTES + 1].rpartition(b"\n")[0]
    return shown.decode()


def _with_arguments(template: str, arguments: str) -> str:
    words = [word.strip("\"'") for word in _ARGUMENT.findall(arguments)]
    positions = [int(number) for number in _POSITION.findall(template)]
    if not positions and "$ARGUMENTS" not in template:
        return f"{template}\n\n{arguments}"
    last = max(positions, default=0)

    def word(found: re.Match[str]) -> str:
        position = int(found[1])  # the highest one takes all the words that are left
        return " ".join(words[position - 1 : None if position == last else position])

    return _POSITION.sub(word, template).replace("$ARGUMENTS", arguments)
