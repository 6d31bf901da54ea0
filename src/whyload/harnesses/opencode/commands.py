"""Commands, which cost nothing until the prompt calls one."""

import re

from whyload import paths
from whyload.formats import javascript
from whyload.formats.frontmatter import BOM
from whyload.harnesses.opencode.definitions import Definition
from whyload.harnesses.opencode.facts import FACTS
from whyload.harnesses.opencode.instructions import Instructions
from whyload.harnesses.opencode.layout import Layout
from whyload.model import Item, Kind, Tier
from whyload.session import Command, Run

COMMANDS = FACTS.observed(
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

_SHELL = re.compile(r"!`([^`]+)`")
_MENTION = re.compile(r"(?<![\w`])@(\.?[^\s`,.]*(?:\.[^\s`,.]+)*)", re.ASCII)
_ARGUMENT = re.compile(r"\"[^\"]*\"|'[^']*'|[^\s\"']+")
_POSITION = re.compile(r"\$([0-9]{1,9})")


def hold(run: Run, commands: dict[str, Definition]) -> None:
    for name, command in commands.items():
        run.hold(command.item, command.body, f"it loads when the user types /{name}", COMMANDS)


def invoke(
    run: Run, layout: Layout, instructions: Instructions, item: Item, template: str, arguments: str
) -> None:
    text = _with_output(run, item, _with_arguments(template, arguments))
    run.send(item, javascript.trim(text), Tier.INVOKED, EXPANSION, trigger=f"on /{item.name}")
    for written in dict.fromkeys(_MENTION.findall(text)):
        path = layout.expand(written, layout.chain[-1])
        attached = Item(path, Kind.INSTRUCTION)
        if run.tree.is_file(path) and (content := run.read(attached)) is not None:
            how = f"on /{item.name}, which mentions {paths.name(path)}"
            run.send(attached, content.removeprefix(BOM), Tier.INVOKED, EXPANSION, trigger=how)
            instructions.on_read(path)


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


def _with_output(run: Run, item: Item, text: str) -> str:
    """A command that whyload may not run stays as written."""
    commands = [Command(line, run.env.cwd) for line in _SHELL.findall(text)]
    outputs = iter(run.execute(commands, [item] * len(commands)))
    return _SHELL.sub(lambda found: out.stdout if (out := next(outputs)) else found[0], text)
