"""whyload trace"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

import click

from whyload.cli.grouping import complete_path
from whyload.cli.labels import DOCUMENTED_NOTE, TOKEN_NOTE, harness_label, place, uncounted_lines
from whyload.cli.options import (
    Common,
    Story,
    common_options,
    story_options,
    warn_of_limits,
    warn_of_missing_files,
    warn_of_unrecorded_versions,
)
from whyload.cli.screen import Screen, Styled, Text, dimmed, print_json
from whyload.engine.limits import limits_passed
from whyload.explain import documents
from whyload.model import Basis, Cause, Code, Kind, Load, Part, Reach, Status, Trace
from whyload.wording import clip, plural, series

_LISTINGS_SHOWN = 3  # a longer run of entries folds into one line
_PROBLEMS_SHOWN = 8
_REACH = {
    Reach.PLAIN: "its output reaches the model",
    Reach.JSON: "JSON output reaches the model",
    Reach.CODE: "its code can add anything",
    Reach.NONE: "its output does not reach the model",
}


@click.command("trace")
@click.argument("files", nargs=-1, metavar="[FILE]...", shell_complete=complete_path)
@click.option("--text", "with_text", is_flag=True, help="Print the exact text that arrives.")
@click.option(
    "--all",
    "everything",
    is_flag=True,
    help="Fold nothing, and decide on the files that the agent never looks at too.",
)
@common_options()
@story_options()
def command(
    files: tuple[str, ...], with_text: bool, everything: bool, common: Common, story: Story
) -> None:
    """Show what arrives, in order, as the agent reads and then edits each FILE.

    Several agents are set side by side. Name one for its triggers, hooks and problems.
    """
    workspace = common.open_as_installed(story.hook_time_limit)
    scenario = story.scenario(files, common.model)
    warn_of_missing_files(workspace, scenario)
    candidates = workspace.survey.candidates if everything else ()
    harnesses = workspace.in_use(common.harnesses, nested=everything) or workspace.assumed
    traces = [workspace.trace(harness, scenario, candidates) for harness in harnesses]
    warn_of_unrecorded_versions(workspace, (harness.id for harness in harnesses))
    warn_of_limits(workspace, limits_passed(traces, workspace.survey if everything else None))
    if common.as_json:
        print_json(documents.of_traces(traces, with_text))
        return
    with Screen() as screen:
        if len(traces) > 1 and not with_text:
            _draw_side_by_side(screen, traces, everything)
        else:
            for trace in traces:
                _draw_one(screen, trace, with_text, everything)
        screen.gap()
        for line in uncounted_lines({trace.harness: trace.uncounted for trace in traces}):
            screen.paragraph(Styled(line, "yellow"), 0, 2)
        documented = any(trace.basis is not Basis.OBSERVED for trace in traces)
        screen.paragraph(Styled(TOKEN_NOTE + (f" {DOCUMENTED_NOTE}" if documented else ""), "dim"))


def _step_titles(trace: Trace) -> list[str]:
    steps = (step.title(trace.environment) for step in trace.scenario.steps)
    return [f"{number}  {title}" for number, title in enumerate(["launch", *steps])]


def _dropped(trace: Trace, step: int) -> list[Load]:
    return [load for load in trace.loads if load.dropped_at == step]


def _folded(trace: Trace, loads: Sequence[Load], fold: bool) -> Iterator[tuple[str, list[Load]]]:
    """Turn the loads into labelled rows, with each long run of listing entries as one."""
    for (part, kind, _), group in groupby(loads, lambda x: (x.part, x.kind, x.thread)):
        run = list(group)
        if fold and part is Part.LISTING and kind is not Kind.MCP and len(run) > _LISTINGS_SHOWN:
            yield _in_thread(f"listing of {plural(len(run), kind.noun)}", run[0]), run
        else:
            yield from ((_label(trace, load), [load]) for load in run)


def _label(trace: Trace, load: Load) -> str:
    show = trace.environment.display
    label = show(load.path)
    if load.kind is Kind.MCP:
        label = f"server {load.name}"
    elif load.part is Part.LISTING:
        label = f"listing of {load.kind.noun} {load.name or label}"
    elif load.kind is Kind.HOOK:
        label = f"hook {clip(load.name or label, 60)}"
    elif load.imports:
        label += f" + {series(map(show, load.imports), most=2)}"
    return _in_thread(label, load)


def _in_thread(label: str, load: Load) -> str:
    return label if load.thread == "main" else f"subagent: {label}"


def _draw_one(screen: Screen, trace: Trace, with_text: bool, everything: bool) -> None:
    version = f" {trace.version}" if trace.version else ""
    screen.heading(f"{trace.harness}{version} ({trace.basis})")
    if own := trace.fixed_cost:
        cost = f"its own prompt and tools: {own.tokens:,} tokens on {own.model} ({own.basis})"
        screen.paragraph(Styled(cost, "dim"))
    screen.gap()
    if with_text:
        _draw_texts(screen, trace)
    else:
        _draw_arrivals(screen, trace, everything)
    _draw_hooks_and_servers(screen, trace)
    _draw_problems(screen, trace, everything)


def _draw_arrivals(screen: Screen, trace: Trace, everything: bool) -> None:
    rows: list[list[Text]] = [dimmed("step", "tier", "tokens", "total")]
    totals: Counter[str | int] = Counter()  # of the main thread, and of each step's subagent
    for step, title in enumerate(_step_titles(trace)):
        loads = [load for load in trace.loads if load.step == step]
        dropped = _dropped(trace, step)
        remark = Styled("" if loads or dropped else "nothing new", "dim")
        rows.append([Styled(title, "bold"), remark, "", ""])
        for load in dropped:
            totals["main"] -= load.tokens
            figures = f"{-load.tokens:,}", f"{totals['main']:,}"
            rows.append([f"   {_label(trace, load)}", Styled("dropped", "yellow"), *figures])
        for label, run in _folded(trace, loads, not everything):
            first, tokens = run[0], sum(load.tokens for load in run)
            request = "main" if first.thread == "main" else step
            totals[request] += tokens
            rows.append([f"   {label}", first.tier, f"{tokens:,}", f"{totals[request]:,}"])
            if more := _beyond_step(first.trigger, title):
                rows.append([Styled(f"     {more}", "dim"), "", "", ""])
    screen.table(rows, right={2, 3}, shorten=0)


def _beyond_step(trigger: str, title: str) -> str:
    """Return what a trigger adds to its step's title, such as an import or a pattern."""
    subject = title.split(" ", 3)[-1]
    if " ".join(trigger.splitlines()).endswith((subject, "after the compaction")):
        return ""
    return trigger.partition(f"{subject}, ")[2] or trigger


def _draw_texts(screen: Screen, trace: Trace) -> None:
    for load in trace.loads:
        details = f"{load.trigger}, {plural(load.tokens, 'token')}"
        screen.heading(f"{load.step}  {_label(trace, load)} ({details})")
        screen.verbatim(load.text, prefix="│ ")
        if load.unquoted_tokens:
            more = f"and {plural(load.unquoted_tokens, 'token')} whose text is not stored"
            screen.paragraph(Styled(more, "dim"))


def _draw_hooks_and_servers(screen: Screen, trace: Trace) -> None:
    env = trace.environment
    if trace.hooks:
        screen.heading("Hooks (they run only under --run-hooks)")
        rows = [
            [
                hook.event + (f" {clip(hook.matcher, 20)}" if hook.matcher else ""),
                f"{clip(hook.command, 60)} ({place(env, Cause(hook.path, hook.line))}): "
                + _REACH[hook.reach],
            ]
            for hook in trace.hooks
        ]
        screen.table(rows)
    if servers := [
        [d.name, d.reason] for d in trace.decisions if d.kind is Kind.MCP and d.tier and d.name
    ]:
        screen.heading("MCP servers")
        screen.table(servers)


def _problems(trace: Trace, everything: bool) -> list[str]:
    show = trace.environment.display
    quiet = () if everything else (Code.WAITING, Code.USER_ONLY, Code.HOOK_UNHEARD, Code.DISABLED)
    lacking = (Status.SILENT, Status.PARTIAL)
    found = [
        (d.path, d.reason) for d in trace.decisions if d.status in lacking and d.code not in quiet
    ]
    found += [
        (notice.path, notice.problem.reason)
        for notice in trace.notices
        if notice.problem.code is not Code.UNCOUNTED
    ]
    files_by_reason: dict[str, dict[str, None]] = {}
    for path, reason in found:
        files_by_reason.setdefault(reason, {})[path] = None
    most = 10_000 if everything else 2
    return [
        reason
        if [*files] == [trace.environment.cwd]
        else f"{series(map(show, files), most=most)}: {reason}"
        for reason, files in files_by_reason.items()
    ]


def _draw_problems(screen: Screen, trace: Trace, everything: bool) -> None:
    problems = _problems(trace, everything)
    shown = problems if everything else problems[:_PROBLEMS_SHOWN]
    if shown:
        screen.heading(f"Passed over, cut or in doubt ({trace.harness})")
    for problem in shown:
        screen.paragraph(problem, hanging=2)
    if len(shown) < len(problems):
        screen.paragraph(Styled(f"and {len(problems) - len(shown):,} more: see --all", "dim"))


def _draw_side_by_side(screen: Screen, traces: list[Trace], everything: bool) -> None:
    labels = [harness_label(trace.harness, trace.basis) for trace in traces]
    rows: list[list[Text]] = [dimmed("tokens", *labels)]
    for step, title in enumerate(_step_titles(traces[0])):
        rows.append([Styled(title, "bold"), *[""] * len(traces)])
        arrivals = [_arrivals(trace, step, everything) for trace in traces]
        for label in dict.fromkeys(label for found in arrivals for label in found):
            rows.append(
                [f"   {label}", *(f"{a[label]:,}" if label in a else "-" for a in arrivals)]
            )
        totals = [sum(load.tokens for load in trace.held_after(step)) for trace in traces]
        if any(arrivals):
            rows.append(dimmed("   total", *(f"{n:,}" for n in totals)))
    if any(trace.loads for trace in traces):
        screen.table(rows, right=range(1, len(traces) + 1), shorten=0)
    else:
        screen.paragraph(f"Nothing of yours reaches {series(labels, 'or', most=20)} in this run.")
    screen.gap()
    for trace in traces:
        counts = [(len(trace.hooks), "hook"), (len(_problems(trace, False)), "problem")]
        if found := [plural(count, noun) for count, noun in counts if count]:
            screen.paragraph(f"{trace.harness} has {series(found)}: see --harness {trace.harness}")


def _arrivals(trace: Trace, step: int, everything: bool) -> Counter[str]:
    """Sum one step's tokens by row. The listings of one kind share a row."""
    tokens: Counter[str] = Counter()
    for load in _dropped(trace, step):
        tokens[f"dropped: {_label(trace, load)}"] -= load.tokens
    for load in (load for load in trace.loads if load.step == step):
        is_folded = load.part is Part.LISTING and load.kind is not Kind.MCP and not everything
        label = _in_thread(f"{load.kind.noun} listing", load) if is_folded else _label(trace, load)
        tokens[label] += load.tokens
    return tokens
