"""What the Action writes in its comment and in the job summary."""

from collections.abc import Sequence
from typing import NamedTuple

from whyload.checks.exports import full_message, shown_at
from whyload.checks.findings import CheckResult, Finding
from whyload.cli.changes import HEADING, has_changes, markdown_lines
from whyload.cli.findings import shown_findings, summary_line
from whyload.cli.labels import place
from whyload.cli.markdown import escaped, fitting, size_of
from whyload.engine.workspace import Workspace
from whyload.explain.changes import HarnessDiff
from whyload.github.base import Base
from whyload.model import Cause

_SPARE_BYTES = 500  # for the marker, and the lines that count what is left out
_LONGEST_MESSAGE = 1_500


class Review(NamedTuple):
    workspace: Workspace
    base: Base | None
    result: CheckResult
    diffs: Sequence[HarnessDiff]
    passes: bool

    @property
    def findings(self) -> list[Finding]:
        return shown_findings(self.result, with_notes=False)

    @property
    def has_news(self) -> bool:
        return bool(self.findings or self.result.accepted_growth) or has_changes(self.diffs)

    def as_markdown(self, room: int, rest: str) -> str:
        """Fit into `room` bytes. `rest` says where to see the findings that do not fit."""
        tree, env = self.workspace.tree, self.workspace.env
        verdict = f"**{'Passed' if self.passes else 'Failed'}.** "
        head = [self._heading(), "", verdict + escaped(summary_line(self.result, False), 1_500), ""]
        foot = ["", f"<sub>{escaped(scope_line(self.base))}</sub>"]
        room -= size_of(*head, *foot) + _SPARE_BYTES
        items = [self._item(finding) for finding in self.findings]
        # The findings come first, but leave the costs a quarter.
        room_for_costs = max(room - size_of(*items), room // 4)
        costs = markdown_lines(tree, env, self.diffs, room_for_costs) if self.base else []
        listed = [*fitting(items, room - size_of(*costs))]
        if more := len(items) - len(listed):
            listed += ["", f"And {more:,} more, which {rest}."]
        return "\n".join([*head, *listed, *([""] if listed else []), *costs, *foot]) + "\n"

    def _heading(self) -> str:
        folder = self.workspace.env.display(self.workspace.env.cwd)
        return HEADING if folder == "." else f"{HEADING} in {escaped(folder)}"

    def _item(self, finding: Finding) -> str:
        tree, env = self.workspace.tree, self.workspace.env
        at = shown_at(tree, env, finding)
        where = escaped(place(env, at or Cause(finding.path, finding.line)))
        message = escaped(full_message(env, finding, at), _LONGEST_MESSAGE)
        return f"- **{finding.severity}** `{finding.rule}` in {where}<br>{message}"


def scope_line(base: Base | None) -> str:
    if base is None:
        return "There is no base to compare with, so everything was checked."
    return f"Compared with {base.commit[:12]}, {base.role}."
