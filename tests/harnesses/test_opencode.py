import json
import os

import pytest
from helpers import project, skill, steps, write
from recorded import trace_case

from whyload import Link, Project, Scenario
from whyload.model import Code, Kind, Reach, Status

AGENT = ".opencode/agents/a.md"
SKILL = ".opencode/skills/s/SKILL.md"
CONFIG = "opencode.json"


def trace(files, *written, cwd="", prompt=""):
    placed = {(f"home{p[1:]}" if p[0] == "~" else f"repo/{p}"): text for p, text in files.items()}
    case = {"harness": "opencode", "files": placed, "steps": written, "cwd": f"repo/{cwd}"}
    return trace_case({**case, "prompt": prompt})


def config(**table):
    return json.dumps(table, indent=1)


def page(header, body="body"):
    return f"---\n{header}\n---\n{body}"


def decision(result, path, kind=None):
    at = (d for d in result.decisions if result.environment.display(d.path) == path)
    return next(d for d in at if kind in (None, d.kind))


def blamed(result, found):
    return [(result.environment.display(cause.path), cause.line) for cause in found.causes]


def codes(result):
    return [notice.problem.code for notice in result.notices]


def test_a_fallback_blames_the_file_that_hides_it_anywhere_on_the_chain():
    result = trace({"CLAUDE.md": "c", "app/AGENTS.md": ""}, cwd="app")
    hidden = decision(result, "CLAUDE.md")
    assert (hidden.code, blamed(result, hidden)) == (Code.SHADOWED, [("app/AGENTS.md", None)])
    assert "rename it to AGENTS.md" in hidden.fix
    assert decision(result, "app/AGENTS.md").code is Code.EMPTY


def test_a_hidden_file_loads_once_it_is_listed():
    result = trace({"AGENTS.md": "a", "CLAUDE.md": "c", CONFIG: config(instructions=["CLAUDE.md"])})
    assert decision(result, "CLAUDE.md").status is Status.LOADED
    assert not result.notices


@pytest.mark.parametrize(
    ("holder", "entry", "meant", "fix"),
    [
        (CONFIG, "docs", "docs/a.md", "write docs/*.md"),
        (".opencode/opencode.json", "a.md", ".opencode/a.md", "write .opencode/a.md"),
        ("~/.config/opencode/opencode.json", "a.md", "~/.config/opencode/a.md", "write ~/.config"),
        (CONFIG, "~/notes/**/*.md", "~/notes/x/a.md", "its own entry"),
    ],
)
def test_an_entry_that_misses_is_blamed_for_the_file_it_meant(holder, entry, meant, fix):
    result = trace({holder: config(instructions=[entry]), meant: "text"})
    missed = decision(result, meant)
    assert (missed.code, blamed(result, missed)) == (Code.BROKEN_IMPORT, [(holder, 3)])
    assert fix in missed.fix


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"instructions": ["gone.md"]}, [Code.BROKEN_IMPORT]),
        ({"instructions": ["rules/*.md"]}, []),
        ({"instructions": ["https://example.com/a.md"]}, [Code.UNPREDICTABLE]),
        ({"instructions": ["scoped.mdc", "always.mdc"]}, [Code.UNSCOPED]),
        ({"instructions": ["{a,b}" * 20]}, [Code.OVER_LIMIT]),
        ({"instruction": ["always.mdc"]}, [Code.UNKNOWN_KEY]),
        ({"mcpServers": {}}, [Code.UNKNOWN_KEY]),
        ({"agent": {"a": {"model": "sonnet"}}}, [Code.BAD_CONFIG]),
        ({"agent": {"a": {"descripton": "d"}}}, [Code.UNKNOWN_KEY]),
        ({"$schema": "x", "theme": "t", "model": "a/b", "agents": {}, "lsp": {}}, []),
    ],
)
def test_notices_on_config(table, expected):
    rules = {"scoped.mdc": page("globs: *.ts"), "always.mdc": page("globs: a\nalwaysApply: true")}
    assert codes(trace({CONFIG: config(**table), **rules})) == expected


@pytest.mark.parametrize(
    ("path", "text", "line"),
    [
        (AGENT, page("description: d\ntools: Read, Grep"), 3),
        (AGENT, page("color: blue"), 2),
        (AGENT, page("description:"), 2),
        (".opencode/commands/c.md", page("description: [a]"), 2),
        (CONFIG, '{\n"a": }', 2),
        (CONFIG, config(instructions="a.md"), 2),
        (CONFIG, config(default_agent="explore"), 2),
        (CONFIG, config(permissions={}), 2),
        (CONFIG, config(mcp={"m": {"command": "x"}}), 3),
        (CONFIG, config(mcp={"m": {"environment": {"A": 1}, "type": "local", "command": []}}), 5),
        (CONFIG, config(permission={"webfetch": {"*": "allow"}}), 3),
        (CONFIG, config(lsp={"typescript": {"enabled": True}}), 3),
        (CONFIG, config(formatter={"f": {"command": "x"}}), 4),
        (CONFIG, config(logLevel="debug"), 2),
        (CONFIG, config(compaction=True), 2),
        (CONFIG, config(plugin=[1]), 2),
        (CONFIG, config(username="{file:gone.txt}"), 2),
    ],
)
def test_what_stops_the_start(path, text, line):
    result = trace({path: text, "AGENTS.md": "a"})
    assert not result.loads
    assert codes(result) == [Code.FATAL_CONFIG]
    assert blamed(result, result.notices[0].problem) == [(path, line)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (page("description: d"), "no `name`"),
        (page("name: s"), "no description"),
        (page("name: 1\ndescription: d"), "not a string"),
        (page("name: s\ndescription: d\nargument-hint: [a] [b]"), "not valid YAML"),
        ("\n" + skill("s"), "line 1"),
    ],
)
def test_why_a_skill_is_dropped(text, words):
    dropped = decision(trace({SKILL: text}), SKILL)
    assert (dropped.status, dropped.code) == (Status.SILENT, Code.FRONTMATTER)
    assert words in dropped.reason
    assert dropped.fix


def test_skills_of_one_name_race_unless_they_are_the_same():
    other = ".claude/skills/s/SKILL.md"
    result = trace({SKILL: skill("s"), other: skill("s", body="Other.")})
    for path, rival in ((SKILL, other), (other, SKILL)):
        racer = decision(result, path)
        assert (racer.code, blamed(result, racer)) == (Code.RACE, [(rival, 2)])
    same = trace({SKILL: skill("s"), other: skill("s")})
    assert {d.status for d in same.decisions} == {Status.ELIGIBLE}
    assert not same.notices


def test_a_denied_skill_blames_the_rule():
    result = trace({SKILL: skill("s"), CONFIG: config(permission={"skill": {"s*": "deny"}})})
    denied = decision(result, SKILL)
    assert (denied.code, blamed(result, denied)) == (Code.DISABLED, [(CONFIG, 4)])


def test_a_denied_read_brings_nothing():
    files = {"a/AGENTS.md": "a", CONFIG: config(permission={"read": {"a/*": "deny"}})}
    result = trace(files, "read:repo/a/x.py")
    assert (result.loads, codes(result)) == ((), [Code.REFUSED_STEP])


def test_a_long_skill_is_cut_where_the_tool_cuts_it():
    files = {SKILL: skill("s", body="x\n" * 3000)}
    result = trace(files, "skill:s")
    cut = decision(result, SKILL)
    assert (cut.status, blamed(result, cut)) == (Status.PARTIAL, [(SKILL, 4 + 1997 + 1)])
    roomy = trace({**files, CONFIG: config(tool_output={"max_lines": 4000})}, "skill:s")
    assert decision(roomy, SKILL).status is Status.LOADED


def test_agents_that_are_not_offered():
    personal = "~/.config/opencode/agents/a.md"
    result = trace({AGENT: page("mode: primary"), personal: page("description: d")})
    assert decision(result, AGENT).status is Status.MANUAL
    assert blamed(result, decision(result, personal)) == [(AGENT, None)]
    assert decision(trace({AGENT: page("disable: true")}), AGENT).code is Code.DISABLED


def test_an_agent_with_broken_yaml_loads_with_a_notice():
    result = trace({AGENT: page('description: "open')})
    assert decision(result, AGENT).status is Status.ELIGIBLE
    assert codes(result) == [Code.FRONTMATTER]


def test_command_arguments():
    files = {".opencode/commands/c.md": "$1|$2|$ARGUMENTS"}
    assert trace(files, prompt='/c "a b" c d').loads[0].text == 'a b|c d|"a b" c d'
    assert codes(trace(files, prompt="/missing")) == [Code.REFUSED_STEP]


def test_plugins_and_servers_are_declared():
    servers = {"on": {"type": "remote", "url": "u"}, "off": {"enabled": False}}
    plugin = 'export const P = () => ({\n"chat.message": f })'
    result = trace({CONFIG: config(plugin=["p"], mcp=servers), ".opencode/plugins/a.js": plugin})
    assert [(h.event, h.line) for h in result.hooks] == [("chat.message", 2), ("load", 3)]
    assert {hook.reach for hook in result.hooks} == {Reach.CODE}
    statuses = {d.name: d.status for d in result.decisions if d.kind is Kind.MCP}
    assert statuses == {"on": Status.ELIGIBLE, "off": Status.SILENT}


def test_machine_wide_and_inline_config_merge_last():
    files = {"repo/a.md": "a", "repo/b.md": "b"}
    files["system/etc/opencode/opencode.json"] = config(instructions=["a.md"])
    env = {"OPENCODE_CONFIG_CONTENT": config(instructions=["b.md"])}
    result = trace_case({"harness": "opencode", "files": files, "env": env})
    assert [load.text for load in result.loads] == ["b", "a"]


@pytest.mark.parametrize(
    ("path", "code", "fix"),
    [
        (".cursor/rules/a.mdc", Code.NOT_READ, "`instructions`"),
        (".claude/CLAUDE.md", Code.NOT_READ, "`instructions`"),
        (".claude/agents/a.md", Code.NOT_READ, ".opencode/agents/"),
        (".opencode/skills/.s/SKILL.md", Code.MISPLACED, "dot"),
        ("skills/s/SKILL.md", Code.NOT_READ, "`skills.paths`"),
        ("pkg/.opencode/skills/s/SKILL.md", Code.LAUNCH_FOLDER, "pkg/"),
        ("pkg/AGENTS.md", Code.WAITING, "launch"),
    ],
)
def test_files_that_a_launch_does_not_look_at(path, code, fix):
    found = decision(project({path: skill("s")}).trace("opencode", survey=True), path)
    assert found.code is code
    assert fix in found.fix


def test_own_cost_follows_the_model_and_the_lead_agent():
    def tokens(files, model=None):
        return project(files).trace("opencode", Scenario(model=model)).fixed_cost.tokens

    assert tokens({}, "gpt-5.5") != tokens({})
    assert tokens({".opencode/agents/build.md": "Be brief."}) < tokens({}) - 1500


@pytest.mark.parametrize("path", ["AGENTS.md", CONFIG, AGENT, SKILL, ".opencode/plugins/a.js"])
@pytest.mark.parametrize(
    "content",
    [b"\xff\xfe-\0-\0-\0", b"", b"[" * 9999, b"---\n" + b"[" * 9999, b"---\n- a", Link("gone")],
    ids=["utf16", "empty", "deep-json", "deep-yaml", "list", "dangling"],
)
def test_bad_files_give_a_decision(path, content):
    assert decision(project({path: content}).trace("opencode", steps("skill:s", "agent:a")), path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_fifos_and_link_loops_do_not_hang(tmp_path):
    files = {CONFIG: config(instructions=["a/**/*"]), "a/up": Link("..")}
    write(tmp_path, {**files, ".git/HEAD": "", ".opencode/skills/loop": Link(".")})
    os.mkfifo(tmp_path / "AGENTS.md")
    assert decision(Project(tmp_path).trace("opencode"), "AGENTS.md").code is Code.UNREADABLE


@pytest.mark.parametrize("entry", ["/docs/a.md", "@docs/a.md", "docs\\a.md", "{file:docs/a.md}"])
def test_a_miswritten_entry_is_blamed_for_the_file_that_it_meant(entry):
    result = trace({CONFIG: config(instructions=[entry]), "docs/a.md": "Use tabs."})
    assert [path for path, _ in blamed(result, decision(result, "docs/a.md"))] == [CONFIG]
    assert codes(result) == [Code.BROKEN_IMPORT]


def test_a_file_inlined_outside_a_prompt_is_not_context():
    settings = config(provider={"p": {"options": {"apiKey": "{file:key.txt}"}}})
    result = trace({CONFIG: settings, "key.txt": "dummy"})
    assert [result.environment.display(d.path) for d in result.decisions] == [CONFIG]


def test_skills_that_arrive_through_a_link_are_not_missed_by_skills_paths():
    files = {
        CONFIG: config(skills={"paths": ["kit"]}),
        "kit/s/SKILL.md": page("name: s\ndescription: d"),
        ".agents/skills": {"link": "../kit"},
    }
    assert not trace(files, cwd="pkg").notices


def test_a_command_that_names_no_agent_is_noticed():
    assert codes(trace({".opencode/commands/c.md": page("agent: nobody")})) == [Code.BAD_CONFIG]
    assert not codes(trace({".opencode/commands/c.md": page("agent: plan")}))


def test_an_agent_whose_model_has_no_provider_cannot_be_called():
    files = {AGENT: page("description: d\nmode: subagent\nmodel: inherit")}
    result = trace(files, "agent:a")
    assert Code.REFUSED_STEP in codes(result)
    assert not [load for load in result.loads if load.thread == "child"]
