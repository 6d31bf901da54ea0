"""The command line as a shell meets it: typos, completion, signals, pipes and narrow windows."""

import os
import re
import signal
import subprocess
import sys

import pytest
from click.shell_completion import ShellComplete
from click.testing import CliRunner
from helpers import cli, cli_json, example_files, repository

from whyload.cli.commands import COMMANDS
from whyload.cli.fitting import shortened, width_of, wrapped
from whyload.cli.group import whyload
from whyload.harnesses import built_in_ids

PROGRAM = [sys.executable, "-m", "whyload"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals, pipes and sh")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    root = repository(tmp_path / "shop", example_files())
    monkeypatch.chdir(root)
    return root


def typed(line):
    return CliRunner().invoke(whyload, line.split(), catch_exceptions=False)


@pytest.mark.parametrize(
    ("line", "error", "hint"),
    [
        ("chek", "unknown command 'chek'", "did you mean check?"),
        ("wyh AGENTS.md", "unknown command 'wyh'", "did you mean why?"),
        ("-C services chek", "unknown command 'chek'", "did you mean check?"),
        ("help chek", "unknown command 'chek'", "did you mean check?"),
        ("AGENTS.md", "unknown command", "`whyload why AGENTS.md`"),
        ("services", "unknown command", "`whyload -C services`"),
        ("frobnicate", "unknown command", "`whyload --help`"),
        ("check --stirct", "--strict", "`whyload check [OPTIONS] [PATH]...`"),
        ("why", "missing argument 'TARGET'", "`whyload why [OPTIONS] TARGET`"),
        ("why use tabs", "why takes one target", "whyload why 'use tabs'"),
        ("why AGENTS.md --task x", "--task is for a skill", "--file"),
        ("report -o new/", "needs a file's name", "`whyload report [OPTIONS]`"),
        ("report --json -o a.json", "takes no --output", "`whyload report [OPTIONS]`"),
        ("--harness claude,codx", "unknown agent 'codx'", "did you mean codex?"),
    ],
)
def test_a_slip_gets_an_error_and_a_hint(shop, line, error, hint):
    result = typed(line)
    first, last = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert first.startswith("error: ") and error in first
    assert last.startswith("hint: ") and hint in last


@pytest.mark.parametrize("command", ["", "why"])
def test_help_is_a_command_too(command):
    assert typed(f"help {command}").stdout == typed(f"{command} --help").stdout != ""


def test_a_folder_may_be_named_as_a_command_is(shop):
    (shop / "check").mkdir()
    assert "started in check/" in typed("-C check").stdout


def test_harnesses_may_be_listed_with_commas_or_as_all(shop):
    def traced(value):
        return [trace["harness"] for trace in cli_json(shop, "trace", "--harness", value)["traces"]]

    assert traced("gemini, codex,gemini") == ["gemini", "codex"]
    assert sorted(traced("all")) == built_in_ids()


def test_the_help_names_every_harness():
    assert set(built_in_ids()) <= set(re.findall(r"[\w-]+", typed("show --help").stdout))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", list(COMMANDS)),
        ("ch", ["check"]),
        ("-C services wh", ["why"]),
        ("--har", ["--harness"]),
        ("--harness ge", ["gemini"]),
        ("-C services why --ev", ["--evidence"]),
        ("why --harness claude,ge", ["claude,gemini"]),
        ("-C se", ["<dir>"]),
        ("why AG", ["<file>"]),
        ("why AGENTS.md --file se", ["<file>"]),
        ("trace se", ["<file>"]),
        ("trace --step r", ["read:"]),
        ("diff HE", ["HEAD"]),
        ("--vers", ["--version"]),
    ],
)
def test_the_shell_completes(line, expected):
    *words, incomplete = line.split(" ")
    items = ShellComplete(whyload, {}, "whyload", "_X").get_completions(words, incomplete)
    assert [item.value if item.type == "plain" else f"<{item.type}>" for item in items] == expected


@posix_only
def test_a_closed_pipe_is_quiet_and_no_finding(shop):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "trace", "--text"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@posix_only
def test_ctrl_c_is_no_finding(shop):
    with subprocess.Popen(
        [*PROGRAM, "route", "--batch", "-"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(b" " * 2**20)  # more than a pipe holds, so the command is reading now
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        _, message = process.communicate()
    assert (process.returncode, message.strip()) == (130, b"interrupted")


@posix_only
def test_ctrl_c_ends_the_server_while_its_input_is_open(shop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*PROGRAM, "serve"], **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=60) == -signal.SIGINT


@pytest.mark.parametrize("columns", [40, 60, 80, 120])
@pytest.mark.parametrize(
    "line",
    [
        "show --price=3",
        "show --all",
        "trace services/billing/api/invoices.py --harness=all",
        "trace services/billing/api/invoices.py --harness=claude",
        "why release",
    ],
)
def test_output_fits_the_terminal_and_keeps_every_figure(shop, columns, line):
    def figures(output):
        return sorted(re.findall(r"\d[\d,.]*\d{3}\b", output))

    output = cli(shop, *line.split(), columns=columns).stdout
    without_last_paths = re.sub(r"(?m)\S*/\S*$", "", output)  # a path in prose is never broken
    assert max(map(len, without_last_paths.splitlines())) <= columns
    assert figures(output) == figures(cli(shop, *line.split(), columns=200).stdout)


def test_columns_line_up_beside_wide_and_combining_characters(tmp_path):
    names = ("plain", "테스트규칙", "cafe\u0301")
    root = repository(tmp_path, {f".claude/rules/{name}.md": "Use tabs.\n" for name in names})
    rows = [row for row in cli(root).stdout.splitlines() if row.startswith(".claude/")]
    assert [len(row) - min(map(len, rows)) for row in rows] == [6, 5, 0]


def test_wide_characters_wrap_by_their_columns():
    assert (width_of("규칙"), wrapped("규칙 규칙 규칙", 9)) == (4, ["규칙 규칙", "규칙"])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1  read services/billing/api/invoices.py", "1  read …api/invoices.py"),
        ("   .github/copilot-instructions.md", "   …ilot-instructions.md"),
        ("  a few words that are all short", "  …ds that are all short"),
    ],
)
def test_a_shortened_cell_keeps_its_indent_and_its_short_words(text, expected):
    assert shortened(text, 24) == expected


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("{} check --format sarif >/dev/full", "No space left"),
        ("mkdir gone; cd gone; rmdir ../gone; {}", "the current folder no longer exists"),
    ],
)
def test_a_fault_of_the_system_is_no_finding(shop, script, message):
    script = script.format(f"{sys.executable} -c 'from whyload.cli import main; main()'")
    done = subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 2)
    assert message in done.stderr
