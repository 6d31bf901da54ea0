"""What to say of files that Kilo never looks at, where OpenCode's words would be untrue."""

from whyload.harnesses.kilo import definitions, instructions, legacy
from whyload.harnesses.opencode.near_misses import OpenCodeNearMisses
from whyload.model import Candidate, Code, Kind, Problem
from whyload.runs.naming import name_in


class KiloNearMisses(OpenCodeNearMisses):
    other_vendors = {  # noqa: RUF012
        **OpenCodeNearMisses.other_vendors,
        Kind.AGENT: (
            "it reads subagents from its own config folders and config files only",
            "copy it to {dir}/agents/, less any `tools` list or `color` name: they make it invalid",
            definitions.AGENT_FOLDERS,
        ),
        Kind.PROMPT: (
            "it reads commands from its own config folders and config files only",
            "{how} {dir}/commands/{name}.md",
            definitions.COMMAND_FOLDERS,
        ),
        Kind.MCP: (
            "it reads MCP servers from its config files and {dir}/mcp.json only",
            "declare them in {config}, under `mcp`",
            legacy.MCP,
        ),
    }

    def review_agent_file(self, path: str) -> None:
        """A {file:} works in an agent's body here."""

    def why_text_unread(self, candidate: Candidate) -> Problem | None:
        run, path = self.run, candidate.path
        is_near = any(f"/{name}/rule" in path for name in self.layout.dot_names)
        if candidate.kind is not Kind.RULE and not is_near:
            return super().why_text_unread(candidate)
        listing = f"list {run.show(path)} under `instructions` in {self.config}"
        if is_near and run.tree.is_link(path):
            reason = "a link in a rules folder is skipped"
            return Problem(Code.LINK_REFUSED, reason, listing, fact=instructions.NAMESAKES)
        reason = (
            f"rules are the .md files directly in the launch or home folder's {self.dir}/rules/"
        )
        fix = f"move it to {self.dir}/rules/{name_in(path)}.md, or {listing}"
        code = Code.MISPLACED if is_near else Code.NOT_READ
        return Problem(code, reason, fix, fact=instructions.FOLDERS)
