"""Text that settings bring in: the harness's own memory of a project, and the output style."""

from collections.abc import Iterator
from typing import NamedTuple

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.claude import markdown
from whyload.harnesses.claude.agents import Agent
from whyload.harnesses.claude.config import Config
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import slug, up_to_root
from whyload.harnesses.claude.header import Page, read_page
from whyload.harnesses.claude.modes import Modes, Part
from whyload.mechanisms.base import Mechanism, Wrapper
from whyload.mechanisms.locations import PERSONAL, Location, spots
from whyload.mechanisms.plugins import PluginPart, Plugins, in_plugins, plugin_at
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.runs.run import Run
from whyload.runs.walking import walk

MEMORY = FACTS.observed(
    "size limits",
    "Auto-memory, the MEMORY.md that the agent keeps for a git root, follows the instruction "
    "files. Like a subagent's memory, it is cut at 200 lines or 25,000 characters and imports "
    "nothing.",
    "auto-memory-line-limit",
    "agent-memory-limit",
)
STYLE = FACTS.observed(
    "settings", "The chosen output style's body is sent, to the main thread only.", "output-style"
)
OF_PLUGINS = FACTS.observed(
    "plugins",
    "A plugin's output style is chosen as plugin:name, and the first with `force-for-plugin` beats "
    "the user's choice. Its settings can choose the main agent, unless the user's do.",
    *("plugin-forced-output-style", "plugin-default-agent"),
    *("plugin-chosen-style-and-agent", "plugin-rival-styles-and-agents"),
)

_MAX_LINES, _MAX_CHARACTERS, _QUOTED = 200, 25_000, 80
_MEMORY_WRAPPER = Wrapper(213, paths=1)
_STYLE_FOLDERS = (
    up_to_root(".claude/output-styles"),
    Location(PERSONAL, "output-styles"),
    in_plugins(PluginPart.STYLES),
)
_FORCE = "force-for-plugin"
_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
_LIMITS = f"{_MAX_LINES} lines or {_MAX_CHARACTERS:,} characters"
_SHORTEN = "move details to topic files beside it"


def _memory_is_on(config: Config) -> bool:
    return config.value("autoMemoryEnabled") is not False and not config.is_on(_SWITCH)


def send_auto_memory(config: Config) -> None:
    run = config.run
    folder = f"{config.folders.personal}/projects/{slug(config.folders.project)}/memory"
    if isinstance(moved := config.value("autoMemoryDirectory"), str):
        folder = config.folders.locate(moved)
    item = Item(f"{folder}/MEMORY.md", Kind.INSTRUCTION)
    off = run.use(Modes).why_off(Part.INSTRUCTIONS)
    if not _memory_is_on(config):
        causes = config.causes("autoMemoryEnabled") or config.causes("env", _SWITCH)
        off = Problem(Code.DISABLED, "auto-memory is off", "turn it on", causes, MEMORY)
    if not off:
        _send_memory(run, item, Tier.ALWAYS)
    elif run.tree.exists(item.path):
        run.reject(item, off)


def send_agent_memory(config: Config, agent: Agent, tier: Tier) -> None:
    if memory := _memory_of(config, agent):
        _send_memory(config.run, memory, tier)


def check_agent_memory(config: Config, agent: Agent) -> None:
    """Give notice of a cut that a call of the agent would bring."""
    run, memory = config.run, _memory_of(config, agent)
    if agent.item and memory and (text := _memory_text(run, memory)) != _head(text):
        reason = f"its memory, {run.show(memory.path)}, is cut at {_LIMITS}"
        causes = (Cause(memory.path), Cause(agent.item.path, agent.page.lines.get("memory")))
        run.foresee_cut(agent.item, Problem(Code.CUT, reason, _SHORTEN, causes, MEMORY))


def _memory_of(config: Config, agent: Agent) -> Item | None:
    cwd = config.run.env.cwd
    folder = {
        "user": f"{config.folders.personal}/agent-memory",
        "project": f"{cwd}/.claude/agent-memory",
        "local": f"{cwd}/.claude/agent-memory-local",
    }.get(agent.page.text("memory"))
    if not folder or not _memory_is_on(config):
        return None
    return Item(f"{folder}/{agent.name.replace(':', '-')}/MEMORY.md", Kind.INSTRUCTION)


def _memory_text(run: Run, item: Item) -> str:
    page = read_page(run, item)
    return javascript.trim(markdown.digest(page.body)[0]) if page else ""


def _head(memory: str) -> str:
    """Return as much of a memory as is sent."""
    return javascript.head_lines("\n".join(memory.split("\n")[:_MAX_LINES]), _MAX_CHARACTERS)


def _send_memory(run: Run, item: Item, tier: Tier) -> None:
    if not (text := _memory_text(run, item)):
        return
    run.cap("auto-memory", text.count("\n") + 1, _MAX_LINES, "lines", MEMORY)
    kept, cut = _head(text), None
    if kept != text:
        cut = Problem(Code.CUT, f"it is cut at {_LIMITS}", _SHORTEN, fact=MEMORY)
        # The harness's warning quotes the start of what it dropped.
        kept += "\n" + text[len(kept) :].lstrip().partition("\n")[0][:_QUOTED]
    run.send(item, kept, tier, MEMORY, wrapper=_MEMORY_WRAPPER.around(item.path), cut=cut)


class _Style(NamedTuple):
    item: Item
    page: Page
    name: str
    is_of_plugin: bool


class OutputStyle(Mechanism):
    kinds = (Kind.INSTRUCTION,)

    def send(self) -> None:
        run, config = self.run, self.run.use(Config)
        chosen = config.value("outputStyle") or ""
        if not self.is_wanted or not (chosen or run.use(Plugins).enabled):
            return
        styles = list(self._styles())
        if off := run.use(Modes).why_off(Part.STYLES):
            for style in styles:
                run.reject(style.item, off)
            return
        forced = next((s for s in styles if s.is_of_plugin and s.page.is_true(_FORCE)), None)
        if sent := forced or next((style for style in styles if style.name == chosen), None):
            how, fact = ("forced ", OF_PLUGINS) if forced else ("", STYLE)
            trigger = f"at launch, as the {how}output style"
            run.send(sent.item, javascript.trim(sent.page.body), Tier.ALWAYS, fact, trigger=trigger)
        for style in (style for style in styles if style is not sent):
            names = (style.name, style.name.rpartition(":")[2], paths.stem(style.item.path))
            if forced and (style.name == chosen or style.is_of_plugin):
                reason = f"a plugin forces its own output style, {forced.name}"
                causes = (Cause(forced.item.path, forced.page.lines.get(_FORCE)),)
                problem = Problem(Code.SHADOWED, reason, "disable that plugin", causes, OF_PLUGINS)
                run.reject(style.item, problem)
            elif not sent and chosen.lower() in map(str.lower, names):
                reason = f"outputStyle is {chosen}, and this style's exact name is {style.name}"
                blamed = (*config.causes("outputStyle"), Cause(style.item.path))
                fix = f"set it to {style.name}"
                run.reject(style.item, Problem(Code.BAD_CONFIG, reason, fix, blamed, STYLE))
            elif style.is_of_plugin:
                how = f"it loads when the user sets outputStyle to {style.name}"
                run.hold(style.item, style.page.body, how, OF_PLUGINS)

    def _styles(self) -> Iterator[_Style]:
        run = self.run
        for root in spots(run, _STYLE_FOLDERS):
            prefix = f"{plugin.name}:" if (plugin := plugin_at(root)) else ""
            is_file = plugin and run.tree.is_file(root.path)  # a manifest may name one
            for path in [root.path] if is_file else walk(run, root.path, order=str):
                item = Item(path, Kind.INSTRUCTION)
                if path.endswith(".md") and (page := read_page(run, item)):
                    name = prefix + (page.text("name") or paths.stem(path))
                    yield _Style(item, page, name, bool(plugin))
