"""Custom commands: TOML files whose prompt replaces the user's message."""

import re
from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from whyload import paths
from whyload.errors import LimitError, ParseError
from whyload.formats.settings import parse_toml
from whyload.harnesses.gemini.extensions import Extension
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.settings import Settings
from whyload.model import Cause, Code, Item, Kind, Piece, Problem, Tier
from whyload.session import Run

COMMANDS = FACTS.observed(
    "commands",
    ".gemini/commands/a/b.toml, in the launch folder or the home folder, defines /a:b. The model "
    "sees nothing until it is typed; then it gets `prompt`, with {{args}} and @{path} filled in.",
    "commands",
)
CLASH = FACTS.observed(
    "commands",
    "Where the user and the project define one name, both are renamed, to /user.NAME and "
    "/workspace.NAME, and the plain name runs neither.",
    "command-name-clash",
    "command-name-clash-prefix",
)


class Command(Struct, frozen=True):
    path: str
    name: str
    prefix: str  # what goes before its name in a clash
    prompt: str


class Commands:
    def __init__(self, run: Run, settings: Settings) -> None:
        self.run, self.settings = run, settings
        self._named: dict[str, Command] = {}

    def discover(self, extensions: list[Extension]) -> None:
        prefixes = {self.settings.project_folder: "workspace.", self.settings.user_folder: "user."}
        prefixes |= {extension.folder: f"{extension.name}:" for extension in extensions}
        by_name: defaultdict[str, list[Command]] = defaultdict(list)
        for folder, prefix in prefixes.items():
            for command in self._commands_in(paths.child(folder, "commands"), prefix):
                by_name[command.name].append(command)
        for rivals in by_name.values():
            for command in rivals:
                self._register(command, [rival for rival in rivals if rival is not command])

    def expand(self, prompt: str) -> str:
        """Send the command that `prompt` calls, if any. Returns the message as the model gets it."""
        typed = re.fullmatch(r"/(\S+)\s*(.*)", prompt.strip(), re.DOTALL)
        if not typed or not (command := self._named.get(typed[1])):
            return prompt
        pieces = list(self._fill(command, typed[2]))
        if typed[2] and "{{args}}" not in command.prompt:
            pieces.append(Piece(command.path, f"\n\n{typed[0]}"))
        item = Item(command.path, Kind.PROMPT, typed[1])
        self.run.send(item, pieces, Tier.INVOKED, COMMANDS, trigger=f"on typing /{typed[1]}")
        return "".join(piece.text for piece in pieces)

    def _fill(self, command: Command, arguments: str) -> Iterator[Piece]:
        for index, part in enumerate(re.split(r"@\{([^{}]*)\}", command.prompt)):
            if index % 2 == 0:
                yield Piece(command.path, part.replace("{{args}}", arguments))
                continue
            path = paths.join(self.run.env.cwd, part.strip())
            text = self.run.tree.text(path) if paths.is_within(path, self.run.env.cwd) else None
            yield Piece(command.path, f"@{{{part}}}") if text is None else Piece(path, text)

    def _commands_in(self, root: str, prefix: str) -> Iterator[Command]:
        for path in self.run.tree.walk(root, order=str):
            if path.endswith(".toml"):
                parts = paths.relative(path, root).removesuffix(".toml").split("/")
                name = ":".join(re.sub(r"[^\w.-]", "_", part, flags=re.ASCII) for part in parts)
                if (prompt := self._prompt_of(Item(path, Kind.PROMPT, name))) is not None:
                    yield Command(path, name, prefix, prompt)

    def _prompt_of(self, item: Item) -> str | None:
        run = self.run
        if (text := run.read(item)) is None:
            return None
        try:
            table = run.tree.remember((parse_toml, item.path), lambda: parse_toml(text))
        except LimitError as error:
            run.give_up(item, error)
            return None
        except ParseError as error:
            reason, fix, line = f"it is {error}", "repair that line", error.line
        else:
            prompt = table.get("prompt")
            if isinstance(prompt, str) and isinstance(table.get("description", ""), str):
                return prompt
            reason = "it needs a `prompt` string, and a `description` has to be a string too"
            fix, line = 'write prompt = "…" at its top level', None
        run.reject(item, Problem(Code.BAD_CONFIG, reason, fix, (Cause(item.path, line),), COMMANDS))
        return None

    def _register(self, command: Command, rivals: list[Command]) -> None:
        run, name = self.run, command.name
        if rivals:
            name = command.prefix + name
            other = run.show(rivals[0].path)
            reason = f"{other} has the same name, so /{command.name} runs neither; this is /{name}"
            causes = tuple(Cause(rival.path) for rival in rivals)
            problem = Problem(Code.SHADOWED, reason, "rename one of them", causes, CLASH)
            run.notice(command.path, None, problem)
        self._named[name] = command
        how = f"it loads when the user types /{name}"
        run.hold(Item(command.path, Kind.PROMPT, name), command.prompt, how, COMMANDS)
