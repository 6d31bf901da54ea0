"""One run of the Continue CLI, and the files of .continue that it leaves to the editor."""

from whyload import paths
from whyload.harnesses.continue_.config import MCP
from whyload.harnesses.continue_.facts import FACTS
from whyload.mechanisms.session import Session
from whyload.model import TEXT_KINDS, Candidate, Code, Kind, Problem

IDLE = FACTS.observed(
    "hooks",
    "No hook in a settings file of .continue or .claude runs. A session takes nothing from "
    ".continue/agents or .continue/prompts.",
    "hooks",
    "rule-files",
)

_FRAME = 38  # the characters around the instruction file and the rules
_EDITOR_ONLY = Code.NOT_READ, "only the editor extensions read that folder"
_FOR_OTHERS = {
    "agents": (Code.USER_ONLY, "it loads only when the user runs `cn review` or `cn --agent`"),
    "checks": (Code.USER_ONLY, "it loads only when the user runs `cn review`"),
    "prompts": _EDITOR_ONLY,
    "mcpServers": _EDITOR_ONLY,
}


class ContinueSession(Session):
    on_touch = ()

    def launch(self) -> None:
        super().launch()
        kinds = {load.kind for load in self.run.loads}
        self.run.frame(_FRAME if kinds & TEXT_KINDS else 0)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        own = candidate.path.rpartition("/.continue/")[2]
        if other := _FOR_OTHERS.get(own.partition("/")[0]):
            return Problem(*other, "if a session needs its text, put that in a rule", fact=IDLE)
        is_settings = paths.name(own) in ("settings.json", "settings.local.json")
        if is_settings and paths.name(paths.parent(candidate.path)) in (".continue", ".claude"):
            reason = "it takes only hooks from that file, and this version runs none"
            fix = "put the text that a hook would add in a rule"
            return Problem(Code.NOT_READ, reason, fix, fact=IDLE)
        if candidate.kind is Kind.MCP:
            reason = "it takes MCP servers from the user's config.yaml only"
            return Problem(Code.NOT_READ, reason, "add the server there", fact=MCP)
        return super().why_unread(candidate)
