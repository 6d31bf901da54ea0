"""The Copilot harness, which runs Copilot CLI's engine and gets a few files from the editor."""

from msgspec.structs import replace

from whyload import paths
from whyload.harnesses import copilot
from whyload.harnesses.copilot.layout import PERSONAL_FOLDER
from whyload.harnesses.copilot.session import CopilotSession
from whyload.harnesses.copilot.unread import CopilotNearMisses
from whyload.harnesses.vscode import local, servers
from whyload.harnesses.vscode import settings as keys
from whyload.harnesses.vscode.facts import FACTS, docs
from whyload.harnesses.vscode.settings import VSCodeSettings
from whyload.mechanisms.collection import Collection
from whyload.mechanisms.locations import Anchor, Location
from whyload.model import Basis, Candidate, Code, Kind, Problem
from whyload.runs.run import Run
from whyload.spec.harness import Place

SINCE, _LAST_LOCAL = "1.143", "1.142"
FACTS.documented(
    "versions",
    f"From {SINCE} on the default is the Copilot harness, which reads the files that Copilot CLI "
    "reads. The other facts here, but for those that name it, are of the deprecated Local harness.",
    "microsoft/vscode-docs: release-notes/v1_143 and v1_146",
    docs("migrate-customizations"),
)
FACTS.documented(
    "settings",
    "The editor forwards to the Copilot harness the rules, skills and subagents of the folders "
    "that its settings add. Those settings take no folder away.",
    docs("migrate-customizations"),
)
_LEFT_BEHIND = FACTS.documented(
    "commands",
    "The Copilot harness reads no prompt files, and no agents or instructions in the profile.",
    docs("migrate-customizations"),
)


class HostedSession(CopilotSession):
    def launch(self) -> None:
        """The editor adds tools and a prompt of its own, so the CLI's cost does not hold."""
        if self.run.wants(Kind.SETTINGS):
            self.run.use(VSCodeSettings)
        super().launch()
        self.run.fixed_cost = None


class HostedNearMisses(CopilotNearMisses):
    def why_unread(self, candidate: Candidate) -> Problem | None:
        path, name = candidate.path, paths.name(candidate.path).partition(".")[0]
        if path.endswith(".prompt.md"):
            what, fix = "prompt files", f"make it a skill: .github/skills/{name}/SKILL.md"
        elif paths.is_within(path, paths.child(self.run.use(VSCodeSettings).profile, "prompts")):
            folder = "agents" if path.endswith(".agent.md") else "instructions"
            what, fix = "the profile's files", f"move it to ~/.copilot/{folder}/"
        else:
            return None if candidate.kind is Kind.MCP else super().why_unread(candidate)
        reason = f"only the deprecated Local harness (vscode@{_LAST_LOCAL}) reads {what}"
        return Problem(Code.NOT_READ, reason, fix, fact=_LEFT_BEHIND)


def _with_folders_of(key: str, collection: Collection | None) -> Collection | None:
    def folders(run: Run) -> list[str]:
        return [spot.path for spot, is_on in run.use(VSCodeSettings).spots((), key) if is_on]

    added = Location(Anchor(key, folders), "")
    return collection and replace(collection, roots=(*collection.roots, added))


_CLI = copilot.HARNESS.derive(str(copilot.HARNESS.facts.version), id="vscode", facts=FACTS)
HARNESS = replace(
    _CLI,
    name="VS Code",
    basis=Basis.DOCUMENTED,
    is_launched_in_folder=False,
    home=replace(
        PERSONAL_FOLDER, more_variables=(*PERSONAL_FOLDER.more_variables, *keys.PROFILE_VARIABLES)
    ),
    rules=_with_folders_of(keys.RULE_LOCATIONS, _CLI.rules),
    skills=_with_folders_of(keys.SKILL_LOCATIONS, _CLI.skills),
    agents=_with_folders_of(keys.AGENT_LOCATIONS, _CLI.agents),
    servers=_CLI.servers and replace(_CLI.servers, files=(*_CLI.servers.files, *servers.OWN_FILES)),
    cost=None,
    prompt_hook=None,  # that of Copilot CLI serves both
    session=HostedSession,
    quirks=(*_CLI.quirks, servers.ForwardedServers, HostedNearMisses),
    borrows=(*_CLI.borrows, *local.HARNESS.borrows),
    more_signs=local.HARNESS.more_signs,
    more_places=(*_CLI.more_places, Place(Kind.SETTINGS, ".vscode/settings.json")),
)
