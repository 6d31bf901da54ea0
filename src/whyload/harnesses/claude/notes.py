"""Text that settings bring in: the harness's own memory of a project, and the output style."""

from whyload import paths
from whyload.formats import javascript
from whyload.harnesses.claude import imports, markdown
from whyload.harnesses.claude.config import Config, slug
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.header import read_page
from whyload.model import Cause, Code, Item, Kind, Problem, Tier
from whyload.session import Run

MEMORY = FACTS.observed(
    "size limits",
    "Auto-memory, the MEMORY.md that the harness keeps for a git root, follows the instruction "
    "files. It is cut at 200 lines or 25,000 characters, and imports nothing.",
    "auto-memory-line-limit",
)
STYLE = FACTS.observed(
    "settings", "The chosen output style's body is sent, to the main thread only.", "output-style"
)

_MAX_LINES, _MAX_CHARACTERS, _QUOTED = 200, 25_000, 80
_MEMORY_WRAPPER = 210
_SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"


def _memory_is_on(config: Config) -> bool:
    return config.get("autoMemoryEnabled") is not False and not config.is_on(_SWITCH)


def send_auto_memory(config: Config) -> None:
    run = config.run
    folder = f"{config.personal}/projects/{slug(config.project)}/memory"
    if isinstance(moved := config.get("autoMemoryDirectory"), str):
        folder = imports.locate(run, run.env.cwd, moved)
    item = Item(f"{folder}/MEMORY.md", Kind.INSTRUCTION)
    if _memory_is_on(config):
        _send_memory(run, item, Tier.ALWAYS)
    elif run.tree.exists(item.path):
        causes = config.cause("autoMemoryEnabled") or config.cause("env", _SWITCH)
        run.reject(item, Problem(Code.DISABLED, "auto-memory is off", "turn it on", causes, MEMORY))


def send_agent_memory(config: Config, name: str, scope: str, tier: Tier) -> None:
    """`scope` is the agent's `memory` key."""
    cwd = config.run.env.cwd
    folder = {
        "user": f"{config.personal}/agent-memory",
        "project": f"{cwd}/.claude/agent-memory",
        "local": f"{cwd}/.claude/agent-memory-local",
    }.get(scope)
    if folder and _memory_is_on(config):
        path = f"{folder}/{name.replace(':', '-')}/MEMORY.md"
        _send_memory(config.run, Item(path, Kind.INSTRUCTION), tier)


def _send_memory(run: Run, item: Item, tier: Tier) -> None:
    page = read_page(run, item)
    if not page or not (text := javascript.trim(markdown.digest(page.body)[0])):
        return
    lines = text.split("\n")
    kept = "\n".join(lines[:_MAX_LINES])
    if javascript.length(kept) > _MAX_CHARACTERS:
        kept = javascript.head(kept, _MAX_CHARACTERS)
        kept = kept.rpartition("\n")[0] or kept
    run.cap("auto-memory", len(lines), _MAX_LINES, "lines", MEMORY)
    cut = None
    if kept != text:
        reason = f"it is cut at {_MAX_LINES} lines or {_MAX_CHARACTERS:,} characters"
        cut = Problem(Code.CUT, reason, "move details to topic files beside it", fact=MEMORY)
        # The harness's warning quotes the start of what it dropped.
        kept += "\n" + text[len(kept) :].lstrip().partition("\n")[0][:_QUOTED]
    run.send(item, kept, tier, MEMORY, wrapper=_MEMORY_WRAPPER + len(item.path), cut=cut)


def send_output_style(config: Config) -> None:
    run, chosen = config.run, config.get("outputStyle")
    if not isinstance(chosen, str):
        return
    near: list[tuple[Item, str]] = []
    for folder in [*config.component_folders("output-styles"), f"{config.personal}/output-styles"]:
        for path in run.tree.walk(folder, order=str):
            item = Item(path, Kind.INSTRUCTION)
            page = read_page(run, item) if path.endswith(".md") else None
            name = page and (page.text("name") or paths.stem(path))
            if page and name == chosen:
                trigger = "at launch, as the output style"
                run.send(item, javascript.trim(page.body), Tier.ALWAYS, STYLE, trigger=trigger)
                return
            if name and chosen.lower() in (name.lower(), paths.stem(path).lower()):
                near.append((item, name))
    for item, name in near:
        reason = f"outputStyle is {chosen}, and this style's exact name is {name}"
        causes = (*config.cause("outputStyle"), Cause(item.path))
        run.reject(item, Problem(Code.BAD_CONFIG, reason, f"set it to {name}", causes, STYLE))
