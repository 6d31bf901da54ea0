import json
import os
import subprocess
import sys

import pytest
from helpers import cli, cli_json, example_files, repository, skill, write

import whyload
from whyload import Link

READERS = [
    ("show", "--all"),
    ("trace", "--all", "--text"),
    ("why", "AGENTS.md"),
    ("check", "--notes"),
    ("advise",),
]
HARNESSES = [
    f"--harness={name}"
    for name in ("claude", "codex", "copilot", "gemini", "opencode", "cursor", "vscode")
]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs FIFOs, symlinks or bash")


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "shop", example_files())


def test_every_public_name_imports():
    assert all(getattr(whyload, name).__name__ == name for name in whyload.__all__)


def test_help_imports_none_of_the_model():
    code = (
        "import sys; from whyload.cli.group import whyload; print('whyload.model' in sys.modules)"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
        == "False\n"
    )


def test_an_install_with_nothing_to_do_starts_without_click_and_still_sees_a_change(tmp_path):
    root = repository(tmp_path, {"kit/SKILL.md": skill("kit")})
    assert cli(root, "install", "./kit", "--harness", "claude").exit_code == 0

    def install():
        command = [sys.executable, "-X", "importtime", "-m", "whyload", "install"]
        done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True)
        return done.stdout.startswith("Up to date"), "click" in done.stderr

    install()
    assert install() == (True, False)
    (root / "kit/SKILL.md").write_text(skill("kit", body="Do it anew.\n"))
    assert install() == (False, True)


def test_trace_json_is_in_request_order_with_steps_and_text(shop):
    arguments = ("trace", "services/billing/api/invoices.py", "--harness=claude", "--text")
    document = cli_json(shop, *arguments)
    texts = [load for load in document["traces"][0]["loads"] if load["part"] == "text"]
    assert document["schema"] == 1
    assert [(load["step"], load["path"], load["tier"]) for load in texts[:2]] == [
        (0, "CLAUDE.md", "always"),
        (0, "AGENTS.md", "always"),
    ]
    assert (texts[-1]["step"], texts[-1]["path"], texts[-1]["thread"]) == (
        1,
        ".claude/rules/python.md",
        "main",
    )
    assert "handlers return" in texts[1]["text"]


def test_money_follows_from_the_tokens(shop):
    (cost,) = cli_json(shop, "show", "--harness=codex", "--price=2", "--turns=10")["harnesses"]
    once = cost["always"] * 2 / 1e6
    assert cost["money"]["yours"] == pytest.approx({"uncached": once * 10, "cached": once * 2.15})


def test_personal_files_are_marked(tmp_path):
    home = write(tmp_path / "home", {".codex/AGENTS.md": "Call me Sam.\n"})
    root = repository(tmp_path / "repo", {"AGENTS.md": "Use tabs.\n"})
    env = {"HOME": str(home), "USERPROFILE": str(home)}
    assert "~/.codex/AGENTS.md (personal)" in cli(root, env=env).stdout
    assert "~/.codex" not in cli(root, "--no-personal", env=env).stdout


def test_a_catalogue_of_skills_does_not_flood_show(tmp_path):
    catalogue = {f"catalog/s{n}/SKILL.md": skill(f"s{n}") for n in range(200)}
    output = cli(repository(tmp_path, {"AGENTS.md": "Use tabs.\n", **catalogue})).stdout
    assert "200 files" in output
    assert output.count("catalog/") == 2


@pytest.mark.parametrize(
    "arguments",
    [
        ("why", "nothing-like-it"),
        ("--harness=claud",),
        ("trace", "--step=open:a"),
        ("diff", "no-such-ref"),
    ],
)
def test_bad_usage_exits_2_and_prints_no_data(shop, arguments):
    result = cli(shop, *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr


def test_a_folder_without_git_works(tmp_path):
    (verdict,) = cli_json(
        write(tmp_path, {"AGENTS.md": "Use tabs.\n"}), "why", "AGENTS.md", "--harness=codex"
    )["verdicts"]
    assert verdict["status"] == "loaded"


def hook_project(root, command):
    hooks = {"SessionStart": [{"hooks": [{"type": "command", "command": command}]}]}
    return repository(root, {".claude/settings.json": json.dumps({"hooks": hooks})})


@posix_only
def test_a_hook_runs_only_when_asked(tmp_path):
    root = hook_project(tmp_path, "touch ran; echo Hello there")
    for arguments in READERS[:2] + READERS[3:]:
        cli(root, *arguments)
    assert not (root / "ran").exists()
    (trace,) = cli_json(root, "trace", "--run-hooks", "--text", "--harness=claude")["traces"]
    assert (root / "ran").exists()
    assert "Hello there" in trace["loads"][0]["text"]
    assert trace["hooks"][0]["reach"] == "plain"


@posix_only
def test_a_slow_hook_is_stopped(tmp_path):
    arguments = ("trace", "--run-hooks", "--hook-timeout=0.1", "--harness=claude")
    (trace,) = cli_json(hook_project(tmp_path, "sleep 600"), *arguments)["traces"]
    assert "stopped after" in trace["notices"][0]["reason"]


CONTEXT_FILES = [
    *("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/a.md", ".cursor/rules/a.mdc"),
    *(".github/instructions/a.instructions.md", ".github/agents/a.agent.md", ".claude/agents/a.md"),
    *(".agents/skills/a/SKILL.md", ".claude/skills/a/SKILL.md", ".claude/commands/a.md"),
    *(".gemini/agents/a.md", ".opencode/agents/a.md", ".codex/agents/a.toml"),
]
SETTINGS_FILES = [
    *(".claude/settings.json", ".gemini/settings.json", ".codex/config.toml", ".codex/hooks.json"),
    *(
        "opencode.json",
        ".mcp.json",
        ".github/hooks/a.json",
        ".cursor/hooks.json",
        ".vscode/settings.json",
    ),
]
ALIAS_BOMB = (
    "---\na0: &a0 [x, x]\n"
    + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))
    + "paths: *a11\n---\nText.\n"
)
BAD_CONTENTS = {
    "binary": bytes(range(256)) * 8,
    "broken": '---\nname: [a\npaths: "\n---\n{"a": [',
    "wrong types": "---\nname: [1]\ndescription: {a: 1}\npaths: 5\napplyTo: {a: b}\ntools: 3\n---\n",
    "wrong json types": '{"hooks": [1], "context": 3, "mcpServers": "x", "instructions": {"a": 1}, "mcp": [2]}',
    "alias bomb": ALIAS_BOMB,
    "brace bomb": "---\n"
    + "".join(f'{key}: "{"{a,b}" * 40}"\n' for key in ("paths", "applyTo", "globs"))
    + "---\nText.\n",
    "deep": "---\nname: " + "[" * 5000 + "\n---\n" + "> " * 5000,
    "deep json": '{"a":' * 5000 + "1" + "}" * 5000,
    "import cycle": "@AGENTS.md @CLAUDE.md @GEMINI.md\n",
    "escapes": '---\nname: "a\\e[31m"\ndescription: "\\e]0;t\\a"\npaths: "\\e[2J"\n---\n# \x1b[2J\x9b\n@\x1b[1m.md\n',
    "dangling": Link("nowhere"),
    "loop": None,
    "fifo": None,
}


@posix_only
@pytest.mark.parametrize("names", [CONTEXT_FILES, SETTINGS_FILES], ids=["context", "settings"])
@pytest.mark.parametrize("kind", BAD_CONTENTS)
def test_bad_input_is_reported_and_no_escape_is_printed(tmp_path, kind, names):
    root = repository(tmp_path, {} if "AGENTS.md" in names else {"AGENTS.md": "Use tabs.\n"})
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if kind == "fifo":
            os.mkfifo(root / name)
        else:
            write(root, {name: BAD_CONTENTS[kind] or Link(name.rpartition("/")[2])})
    for arguments in READERS:
        result = cli(root, *arguments, *HARNESSES)
        assert result.exit_code in (0, 1), result.output
        assert result.stdout
        assert not {"\x1b", "\x9b", "\x07"} & set(result.output)


def test_a_silent_sentence_has_no_cost(tmp_path):
    root = repository(tmp_path, {"CLAUDE.md": "Be brief.\n\n<!-- Use tabs here. -->\n"})
    assert "token" not in cli(root, "why", "Use tabs here", "--harness=claude").stdout


def test_a_trigger_does_not_repeat_its_step(shop):
    shown = cli(shop, "trace", "services/billing/api/invoices.py", "--harness=claude").stdout
    assert "\n     imported by services/billing/CLAUDE.md\n" in shown


def test_a_price_must_be_a_number(shop):
    assert cli(shop, "show", "--price=nan").exit_code == 2


def test_a_folder_does_not_pass_for_a_file(shop):
    assert "services is a folder" in cli(shop, "trace", "services").stderr


def test_why_says_how_to_try_a_rule_that_waits_for_a_file(shop):
    asked = ("why", ".claude/rules/python.md", "--harness=claude")
    assert "add --file FILE" in cli(shop, *asked).stdout
    assert "add --file FILE" not in cli(shop, *asked, "--file=README.md").stdout


def test_an_empty_folder_is_said_to_be_so(tmp_path):
    assert "Nothing of yours reaches claude, " in cli(tmp_path, "trace").stdout
    assert "your home folder" in cli(tmp_path, columns=500).stdout
    assert "your home folder" not in cli(tmp_path, "--no-personal", columns=500).stdout


def test_the_shell_completes_harness_ids():
    words = {
        "_WHYLOAD_COMPLETE": "bash_complete",
        "COMP_WORDS": "whyload why --harness ge",
        "COMP_CWORD": "3",
    }
    done = subprocess.run(
        [sys.executable, "-m", "whyload"], env=os.environ | words, capture_output=True
    )
    assert done.stdout.split() == [b"plain,gemini"]
