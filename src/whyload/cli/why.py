"""whyload why"""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
from msgspec import to_builtins
from msgspec.structs import replace

from whyload.cli.grouping import complete_path
from whyload.cli.labels import (
    draw_documented_note,
    harness_label,
    more_agents_line,
    place,
    status_label,
    status_word,
    versions_line,
)
from whyload.cli.options import (
    Common,
    Story,
    common_options,
    native,
    story_options,
    warn_of_limits,
    warn_of_missing_files,
    warn_of_unrecorded_versions,
)
from whyload.cli.screen import Screen, Styled, Text, print_json
from whyload.engine.unmodelled import owner_of
from whyload.engine.workspace import Workspace
from whyload.errors import WhyloadError
from whyload.explain import documents
from whyload.explain.targets import Target, TargetKind, candidate_for
from whyload.explain.threads import InSubagent
from whyload.explain.why import Explanation, Verdict, why
from whyload.model import (
    TEXT_KINDS,
    Cause,
    Code,
    Environment,
    Scenario,
    Status,
    StepKind,
    Tier,
)
from whyload.runs.naming import name_in
from whyload.runs.run import IN_SUBAGENT
from whyload.wording import clip, labelled, plural, series

if TYPE_CHECKING:
    from whyload.runtime.estimate import Activation


@click.command("why")
@click.argument("words", nargs=-1, required=True, metavar="TARGET", shell_complete=complete_path)
@click.option(
    "--file",
    "files",
    multiple=True,
    metavar="FILE",
    shell_complete=complete_path,
    help="The agent reads and then edits this file. Repeatable.",
)
@click.option("--task", metavar="TEXT", help="For a skill: estimate whether this task brings it.")
@click.option("--evidence", is_flag=True, help="Give the fact that each answer rests on.")
@common_options()
@story_options()
def command(
    words: tuple[str, ...],
    files: tuple[str, ...],
    task: str | None,
    evidence: bool,
    common: Common,
    story: Story,
) -> None:
    """Say whether TARGET reaches each agent's model, and if not, why.

    TARGET is a path, the name of a skill, subagent, command, rule or plugin, or a sentence quoted
    from any context file.
    """
    target, *more = words
    if more:
        hint = f"put a sentence in quotes: whyload why {shlex.quote(' '.join(words))}"
        raise WhyloadError(f"why takes one target, and got {len(words)}", hint)
    workspace = common.open_as_installed(story.hook_time_limit)
    scenario = story.scenario(files, common.model)
    warn_of_missing_files(workspace, scenario)
    explanation = why(
        workspace, native(target), workspace.named_or_likely(common.harnesses), scenario
    )
    warn_of_unrecorded_versions(workspace, (verdict.harness for verdict in explanation.verdicts))
    warn_of_limits(workspace, explanation.limits)
    activation = (
        None
        if task is None
        else _estimate(workspace, explanation, task, scenario, common.harnesses)
    )
    if common.as_json:
        extra = {"activate": to_builtins(activation)} if activation else {}
        print_json(documents.of_explanation(workspace.env, explanation) | extra)
        return
    with Screen() as screen:
        shown = explanation if common.harnesses else _of_those_in_use(workspace, explanation)
        _draw(screen, workspace.env, shown, evidence)
        _draw_footer(screen, shown.verdicts, scenario)
        lines = [versions_line(shown.versions)]
        if agent := owner_of(workspace.env.display(explanation.target.places[0].path)):
            lines.insert(0, f"This file is for {agent}, which whyload does not model.")
        if not (common.harnesses or workspace.config.harnesses):
            lines.insert(0, _of_the_rest(workspace, explanation, shown))
        screen.gap()
        for line in filter(None, lines):
            screen.paragraph(Styled(line, "dim"))
        if activation:
            _draw_activation(screen, activation)


def _of_those_in_use(workspace: Workspace, explanation: Explanation) -> Explanation:
    if not (in_use := {harness.id for harness in workspace.in_use()}):
        return explanation
    return replace(
        explanation,
        verdicts=tuple(one for one in explanation.verdicts if one.harness in in_use),
        versions=tuple(one for one in explanation.versions if one.harness in in_use),
    )


def _of_the_rest(workspace: Workspace, explanation: Explanation, shown: Explanation) -> str:
    by_status: dict[Status, list[str]] = {}
    for verdict in (one for one in explanation.verdicts if one not in shown.verdicts):
        by_status.setdefault(verdict.status, []).append(verdict.harness)
    groups = (
        f"{status_word(status)} in {series(ids, most=8)}" for status, ids in by_status.items()
    )
    absent = "; ".join(groups)
    more = more_agents_line(workspace, (verdict.harness for verdict in explanation.verdicts))
    return f"For the agents that are not set up here: {absent}. {more}".strip() if absent else more


def _estimate(
    workspace: Workspace,
    explanation: Explanation,
    task: str,
    scenario: Scenario,
    named: tuple[str, ...],
) -> "Activation":
    from whyload.runtime.estimate import Estimator

    path = explanation.target.places[0].path
    if candidate_for(workspace, path).kind in TEXT_KINDS:
        message = f"--task is for a skill, and {workspace.env.display(path)} is not one"
        raise WhyloadError(message, "to try it on a file that the agent works on, use --file")
    touched = tuple(dict.fromkeys(step.target for step in scenario.steps if step.touches_file))
    return Estimator(workspace, named).activation(name_in(path), task, touched)


def _draw_activation(screen: Screen, found: "Activation") -> None:
    screen.heading("Would this task bring it? Our estimate, not the model's choice [activate]")
    rivals = ", ".join(f"{name} {confidence:.2f}" for name, confidence in found.competitors.items())
    eager = sum(found.eager.values())
    rows = [
        [found.outcome, found.reason],
        ["confidence", f"{found.confidence:.2f}, on {series(found.words) or 'no shared word'}"],
        ["competing", rivals or "none"],
        [
            "budget",
            f"it needs {found.tokens:,} tokens; eager text takes {eager:,} of {found.budget:,}",
        ],
    ]
    screen.table(rows)


def _draw(screen: Screen, env: Environment, explanation: Explanation, evidence: bool) -> None:
    target, verdicts = explanation.target, explanation.verdicts
    screen.paragraph(_title(env, target))
    screen.gap()
    rows: list[list[Text]] = []
    for verdict in verdicts:
        first, *more = _lines(env, verdict, target, evidence)
        label = harness_label(verdict.harness, verdict.basis)
        if (there := verdict.subagent) and there.status is not verdict.status:
            answer, *details = _subagent_lines(env, there)
            rows.append([label, status_label(there.status), answer])
            rows += [["", "", line] for line in details]
            is_of_another = IN_SUBAGENT in verdict.reason
            label, first = "", first if is_of_another else f"in the main thread: {first}"
        status = Styled("not yet", "cyan") if _waits(verdict) else status_label(verdict.status)
        rows += [[label, status, first], *(["", "", line] for line in more)]
    screen.table(rows)
    _draw_crowding(screen, env, verdicts)


def _waits(verdict: Verdict) -> bool:
    return verdict.status is Status.SILENT and verdict.code is Code.WAITING


def _draw_footer(screen: Screen, verdicts: tuple[Verdict, ...], scenario: Scenario) -> None:
    is_waiting = any(map(_waits, verdicts))
    if is_waiting and not any(s.touches_file or s.kind is StepKind.SHELL for s in scenario.steps):
        screen.gap()
        screen.paragraph("The agent has opened no file in this run. To try one, add --file FILE.")
    draw_documented_note(screen, (verdict.basis for verdict in verdicts))


def _title(env: Environment, target: Target) -> str:
    places = series((place(env, cause) for cause in target.places), most=4)
    if target.kind is TargetKind.PATH:
        return places
    quoted = f'"{clip(target.text, 70)}"' if target.kind is TargetKind.SENTENCE else target.text
    if target.kind is TargetKind.SENTENCE and len(target.text.split()) == 1:
        return f"No file, skill or subagent has that name. The word {quoted} is at {places}"
    return f"{quoted} is at {places}"


def _lines(env: Environment, verdict: Verdict, target: Target, evidence: bool) -> list[Text]:
    phase = f" [{verdict.phase}]" if verdict.phase else ""
    lines: list[Text] = [verdict.reason + _cost(verdict) + phase]
    if len(target.places) > 1:
        lines.append(f"file: {env.display(verdict.path)}")
    if blamed := [place(env, cause) for cause in verdict.causes if _adds_news(env, verdict, cause)]:
        lines.append(f"see: {series(dict.fromkeys(blamed), most=4)}")
    if verdict.fix:
        is_trigger = _waits(verdict) and verdict.fix_traced and not verdict.fix_files
        lines.append(f"to load it: {verdict.fix}" if is_trigger else labelled(verdict.fix))
    lines += [Styled(f"note: {note}", "yellow") for note in verdict.notes]
    if evidence and (fact := verdict.fact):
        how = f"{fact.basis} in {fact.version}" if fact.version else fact.basis
        sources = f" ({', '.join(fact.evidence)})" if fact.evidence else ""
        lines.append(Styled(f"{how}: {fact.text}{sources}", "dim"))
    return lines


def _subagent_lines(env: Environment, there: InSubagent) -> Iterator[str]:
    yield f"in the subagent {there.name}: {there.reason}"
    if there.causes:
        yield f"see: {series((place(env, cause) for cause in there.causes), most=4)}"
    if there.fix:
        yield labelled(there.fix)


def _adds_news(env: Environment, verdict: Verdict, cause: Cause) -> bool:
    is_target = cause.path == verdict.path and cause.line is None
    if (there := verdict.subagent) and there.status is not verdict.status and cause in there.causes:
        return False
    return not is_target and place(env, cause) not in verdict.reason


def _cost(verdict: Verdict) -> str:
    arrives = verdict.status in (Status.LOADED, Status.PARTIAL)
    if verdict.status is Status.SILENT:
        return ""  # the rest of its file may cost tokens, but the target does not
    if verdict.always and verdict.tier is Tier.ALWAYS:
        return f"; {plural(verdict.always, 'token')} on every request"
    if verdict.always:
        return f"; {plural(verdict.always, 'token')} to list, {verdict.tokens:,} to load"
    return f"; {plural(verdict.tokens, 'token')}" if arrives and verdict.tokens else ""


def _draw_crowding(screen: Screen, env: Environment, verdicts: tuple[Verdict, ...]) -> None:
    crowded = [verdict for verdict in verdicts if verdict.crowding]
    if not crowded:
        return
    screen.gap()
    screen.paragraph(
        "It loads beside much other text, which may compete for the model's attention:"
    )
    rows: list[list[Text]] = []
    for verdict in crowded:
        shares = ", ".join(f"{env.display(s.path)} {s.share:.0%}" for s in verdict.crowding)
        label = harness_label(verdict.harness, verdict.basis)
        rows.append([label, f"{verdict.eager_tokens:,} tokens", shares])
    screen.table(rows, right={1})
