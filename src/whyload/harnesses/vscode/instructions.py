"""The files that are always on, nested AGENTS.md files, and linked files."""

from collections.abc import Iterator

from whyload import paths
from whyload.harnesses.vscode import settings as keys
from whyload.harnesses.vscode.facts import COLLECTOR, FACTS, LOCATOR, docs
from whyload.harnesses.vscode.settings import WORKSPACE, VSCodeSettings
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.chain import Chain, Instructions
from whyload.mechanisms.locations import HOME, at
from whyload.model import Fact, Item, Kind, Scope, Tier
from whyload.regexes import regex
from whyload.runs.reading import blank
from whyload.runs.run import Run
from whyload.tree import Entry

_ALWAYS_ON = FACTS.documented(
    "instructions",
    "The workspace's .github/copilot-instructions.md, AGENTS.md, CLAUDE.md, CLAUDE.local.md and "
    ".claude/CLAUDE.md load together with their personal counterparts, in any letter case and no "
    "promised order. A symlink to a file already included is dropped.",
    docs("custom-instructions"),
    LOCATOR,
)
_NESTED = FACTS.documented(
    "nested files",
    "Nested AGENTS.md files are invisible unless chat.useNestedAgentsMdFiles is set, and then only "
    "their paths are listed. Nested CLAUDE.md files never load.",
    COLLECTOR,
)
_LINKS = FACTS.documented(
    "imports",
    "No @ import expands. Markdown links are followed only with "
    "chat.includeReferencedInstructions, from rules and copilot-instructions.md.",
    COLLECTOR,
)

INSTRUCTIONS = Chain(
    fact=_ALWAYS_ON,
    names=(
        *(".github/copilot-instructions.md", "AGENTS.md"),
        *("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md"),
    ),
    folders=WORKSPACE,
    personal=at(HOME, ".copilot/copilot-instructions.md", ".claude/CLAUDE.md"),
    merges_links=_ALWAYS_ON,
)

# The other names fall under CLAUDE_MD.
_SWITCHES = {"copilot-instructions.md": keys.COPILOT_MD, "agents.md": keys.AGENTS_MD}
_LINK = regex(r"\]\(([^()\s#]++)[^()\n]*\)")


class VSCodeInstructions(Instructions):
    """Each file is sent as it is found, since the files that it links to come next."""

    kinds = (Kind.INSTRUCTION, Kind.RULE)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.settings = run.use(VSCodeSettings)

    def send(self) -> None:
        for path in self._in_any_case() if self.is_wanted else ():
            item = Item(path, Kind.INSTRUCTION)
            switch = _SWITCHES.get(paths.name(path).lower(), keys.CLAUDE_MD)
            if not self.settings.is_on(switch):
                self.run.reject(item, self.settings.switched_off(switch, _ALWAYS_ON))
            elif (text := self.run.read(item)) is not None:
                self.send_once(item, text, Tier.ALWAYS, _ALWAYS_ON)
                if switch == keys.COPILOT_MD:
                    self.follow_links(path, text, Tier.ALWAYS)

    def enter(self, folder: str) -> None:
        """Name the setting, which is better advice than to open that folder as the workspace."""
        path, cwd = paths.child(folder, "AGENTS.md"), self.run.env.cwd
        is_nested = folder != cwd and paths.is_within(folder, cwd) and self.run.tree.is_file(path)
        if is_nested and not self.settings.is_on(keys.NESTED):
            problem = self.settings.switched_off(keys.NESTED, _NESTED)
            self.run.reject(Item(path, Kind.INSTRUCTION), problem)

    def send_once(
        self, item: Item, text: str, tier: Tier, fact: Fact, scope: Scope | None = None
    ) -> bool:
        """Send a file unless it is already there, and say whether it was new."""
        real = self.run.tree.resolve(item.path) or item.path
        if first := self.first_paths.get(real):
            if first != item.path:
                self.run.merge(item, first, self.declared.merges_links)
            return False
        self.first_paths[real] = item.path
        if text.strip():
            self.run.send(item, text, tier, fact, scope=scope)
        else:
            self.run.reject(item, blank())
        return True

    def follow_links(self, source: str, text: str, tier: Tier) -> None:
        pending = [(source, text)] if self.settings.is_on(keys.REFERENCED) else []
        for holder, content in pending:  # grows as it goes; each file is sent once at most
            for written in _LINK.findall(content):
                item = Item(paths.join(paths.parent(holder), written), Kind.INSTRUCTION)
                inside = any(paths.is_within(item.path, f) for f in self.settings.folders)
                linked = self.run.tree.text(item.path) if inside else None
                if linked is not None and self.send_once(item, linked, tier, _LINKS):
                    pending.append((item.path, linked))

    def _in_any_case(self) -> Iterator[str]:
        own = [paths.child(folder, name) for folder in self.settings.folders for name in self.names]
        personal = [paths.child(self.run.env.home, one.path) for one in self.declared.personal]
        for path in own + personal:
            yield from sorted(self.run.tree.spellings(paths.parent(path), paths.name(path)))


class NestedFiles(Mechanism):
    """The list of the paths of nested AGENTS.md files."""

    kinds = VSCodeInstructions.kinds

    def send(self) -> None:
        run, is_on = self.run, self.run.use(VSCodeSettings).is_on
        is_listed = self.is_wanted and is_on(keys.NESTED) and is_on(keys.AGENTS_MD)
        folders = [run.env.cwd] if is_listed else []
        for folder in folders:  # grows as it goes
            for name, entry in sorted(run.tree.listing(folder).items()):
                item = Item(paths.child(folder, name), Kind.INSTRUCTION)
                is_nested = name.lower() == "agents.md" and folder != run.env.cwd
                if entry is Entry.FOLDER and name not in (".git", "node_modules"):
                    folders.append(item.path)
                elif is_nested and (text := run.read(item)) is not None:
                    run.offer(item, item.path, text, _NESTED)
