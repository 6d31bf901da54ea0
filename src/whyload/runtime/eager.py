"""The instruction files and rules that a session sends without being asked."""

from collections.abc import Iterable

from whyload.engine.workspace import Workspace
from whyload.formats.outline import body_of
from whyload.model import TEXT_KINDS, Part, Scenario, Step, StepKind
from whyload.privacy.credentials import redacted
from whyload.privacy.files import is_secret

# Between them, these read AGENTS.md and every vendor's kind of scoped rule.
DEFAULT_HARNESSES = ("claude", "copilot", "cursor")


def eager_files(
    workspace: Workspace, harnesses: Iterable[str], touched: str | None = None
) -> list[tuple[str, str]]:
    """Names and texts: those of the launch, or those that a touch adds. Each text comes once."""
    scenario = Scenario(steps=(Step(StepKind.READ, touched),) if touched else ())
    traces = [
        workspace.trace(workspace.harness(h), scenario, kinds=TEXT_KINDS, counted=False)
        for h in harnesses
    ]
    loads = (
        x for trace in traces for x in trace.loads if x.part is Part.TEXT and x.kind in TEXT_KINDS
    )
    found: dict[str, tuple[int, str, str]] = {}
    for load in sorted(loads, key=lambda load: load.step):
        for piece in load.pieces:
            path = workspace.tree.resolve(piece.path) or piece.path
            # The file's own text, without any one harness's cuts and escapes.
            is_settings = path.endswith((".json", ".jsonc", ".toml"))
            text = piece.text if is_settings else body_of(workspace.tree.text(path) or "")
            if text.strip() and not is_secret(workspace.env.display(path)):
                text = redacted(text, is_settings=False)
                entry = load.step, workspace.env.display(path), text.replace("\r\n", "\n")
                found.setdefault(" ".join(text.split()), entry)
    return [(name, text) for step, name, text in found.values() if bool(step) == bool(touched)]
