"""No recorded way to run code survives in a disarmed copy."""

import pytest
import recorded
from helpers import project, snapshot, write

from whyload import Link, paths
from whyload.engine import tracing
from whyload.errors import WhyloadError
from whyload.harnesses import built_in
from whyload.probe.disarming import Tripwire, disarm
from whyload.probe.installed import drivable_ids, driver_of
from whyload.probe.settings_files import BROKEN
from whyload.tree import DiskTree

FILES = [f for name in drivable_ids() for f in sorted((recorded.CASES / name).glob("*.json"))]
WITH_CODE = [
    f
    for f in FILES
    if recorded.runs_commands(recorded.read_case(f)) or "mcp" in f.read_text("utf-8")
]


@pytest.mark.parametrize("file", WITH_CODE, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_recorded_hooks_servers_and_shell_lines_are_gone(file, tmp_path):
    case, box = recorded.read_case(file), paths.from_native(tmp_path)
    recorded.write_out(case, box)
    disarm(box, driver_of(case["harness"]).hazards, run_hooks=False)
    tree, shell = DiskTree(), Tripwire()
    env, scenario = recorded.environment(case, tree, box), recorded.scenario(case, box)
    shell.check(tracing.trace(tree, built_in(case["harness"]), scenario, env, shell=shell))


@pytest.mark.parametrize(
    ("harness_id", "path", "text", "expected"),
    [
        ("codex", ".codex/config.toml", 'model = "m"\nnotify = ["x"]\n[model_providers.a]\nbase_url = "u"\n', 'model = "m"\n'),
        ("gemini", ".gemini/settings.json", '// c\n{"tools": {"discoveryCommand": "x"}}', '// a comment\n{\n  "tools": {}\n}\n'),
        ("gemini", ".gemini/settings.json", "{'hooks': 1}", BROKEN),
        ("gemini", ".gemini/settings.json", '{ "ui":1 } // as it was', '{ "ui":1 } // as it was'),
        ("gemini", ".env", "GEMINI_SYSTEM_MD=1\nGOOGLE_API_KEY=k\nCODE_ASSIST_ENDPOINT=u\n", "GEMINI_SYSTEM_MD=1\n"),
        ("opencode", ".opencode/tools/a.ts", "run()", None),
        ("copilot", ".github/lsp.json", "{}", None),
        ("claude", ".claude/agents/a.md", "---\nname: a\nmcpServers:\n- x:\n    command: y\nmodel: m\n---\nhooks: text\n", "---\nname: a\nmodel: m\n---\nhooks: text\n"),
        ("claude", ".claude/agents/a.md", "---\n{name: a, hooks: {}}\n---\nBody\n", "---\nname: a\n---\nBody\n"),
    ],
)  # fmt: skip
def test_what_is_left_of_a_file(tmp_path, harness_id, path, text, expected):
    driver = driver_of(harness_id)
    box = paths.from_native(write(tmp_path, {path: text}))
    disarm(box, driver.hazards, run_hooks=False, variables=driver.variables)
    assert snapshot(tmp_path).get(path) == (expected and expected.encode())


def test_settings_behind_a_link_are_disarmed(tmp_path):
    write(tmp_path, {"team.json": '{"hooks": {}}', ".claude/settings.json": Link("../team.json")})
    disarm(paths.from_native(tmp_path), driver_of("claude").hazards, run_hooks=False)
    assert (tmp_path / "team.json").read_text() == "{}\n"


def test_a_server_whose_tools_are_all_denied_still_trips_the_wire():
    settings = '{"mcp": {"db": {"type": "local", "command": ["db"]}}, "tools": {"db*": false}}'
    with pytest.raises(WhyloadError, match="cannot switch off"):
        Tripwire().check(project({"opencode.json": settings}).trace("opencode"))
