"""What a measured server is said to cost, against real requests: the cases named `server-*`."""

import pytest
import recorded

from whyload import paths
from whyload.engine import tracing
from whyload.engine.workspace import Workspace
from whyload.formats.tokens import TokenCounter
from whyload.harnesses import built_in
from whyload.measure import storing
from whyload.measure.choosing import inventory
from whyload.measure.measuring import measure
from whyload.model import Kind
from whyload.tree import DiskTree

TOLERANCE = 0.05
NOISE = 25  # tokens: the request also names the settings file, in a listing or in git's status
CASES = [f for f in sorted(recorded.CASES.glob("*/server-*.json")) if not f.stem.endswith("none")]
# These differ from the empty project in a model or in agents too, so only the whole is held.
MIXED = {"server-claude-3", "server-no-code-mode", "server-unknown-model", "server-child"}


def measured_trace(case, folder):
    """Lay the case out, start its servers as `whyload measure` does, and trace it."""
    box, counter = paths.from_native(folder), TokenCounter()
    recorded.write_out(case, box)
    env = recorded.environment(case, DiskTree(), box)
    workspace = Workspace(DiskTree(), env, counter)
    found = inventory(workspace, workspace, [case["harness"]])
    results = measure(workspace, found.subjects, 60)
    assert [result.reason for result in results if result.reason] == []
    sized = storing.planned(workspace, found, results, prunes=True).plan.overlay()
    scenario = recorded.scenario(case, box)
    return tracing.trace(sized, built_in(case["harness"]), scenario, env, counter=counter)


def predicted(trace):
    return trace.fixed_cost.tokens + sum(load.tokens for load in trace.first_request)


def real(case):
    return case["observed"]["sizes"][0]["tokens"]


@pytest.mark.parametrize("file", CASES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_request_grows_by_what_is_predicted_for_its_servers(file, tmp_path):
    twin = file.with_stem(f"{file.stem}-none")
    case = recorded.read_case(file)
    empty = recorded.read_case(twin if twin.exists() else file.with_stem("server-none"))
    trace = measured_trace(case, tmp_path)
    assert trace.uncounted == []
    growth = predicted(trace) - predicted(recorded.trace_case(empty))
    assert real(empty) + growth == pytest.approx(real(case), rel=TOLERANCE)
    if file.stem not in MIXED:
        assert growth == pytest.approx(real(case) - real(empty), rel=TOLERANCE, abs=NOISE)


def test_a_subagent_of_claude_gets_the_names_and_no_instructions(tmp_path):
    trace = measured_trace(
        recorded.read_case(recorded.CASES / "claude/server-child.json"), tmp_path
    )
    main, child = (load for load in trace.loads if load.kind is Kind.MCP)
    assert (child.thread, child.text) == ("child", "mcp__wiki__read\n")
    assert (child.unquoted_tokens, main.unquoted_tokens > 100) == (0, True)


@pytest.mark.parametrize(
    ("harness", "counts"), [("copilot", [6, 6, 4, 6, 0, 6]), ("gemini", [6, 6, 3, 6, 0])]
)
def test_a_subagent_gets_the_tools_that_its_list_allows(harness, counts, tmp_path):
    """`counts` are the servers' tools that the real first request of each thread had."""
    trace = measured_trace(
        recorded.read_case(recorded.CASES / harness / "server-child.json"), tmp_path
    )
    names = [
        [x.text for x in trace.loads if (x.kind, x.step) == (Kind.MCP, n)]
        for n in range(len(counts))
    ]
    assert [len("".join(texts).split()) for texts in names] == counts
