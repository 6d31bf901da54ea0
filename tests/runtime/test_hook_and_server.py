import asyncio
import json
import os
import subprocess
import sys
import time

import pytest
from helpers import repository, write
from mcp import Client, StdioServerParameters
from skills import MIGRATE, SKILLS

BODY = ".agents/skills/db-migrations/SKILL.md"
INLINING = {"whyload.toml": "[runtime]\nhook-inlines = true\n"}


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("WHYLOAD_CACHE_DIR", str(tmp_path / "cache"))
    root = repository(tmp_path / "repo", SKILLS | INLINING)
    time.sleep(0.03)  # files that have only just changed are not cached
    return root


def hook(root, event, harness="claude", flags=()):
    stdin = event if isinstance(event, bytes) else json.dumps({"cwd": str(root), **event}).encode()
    command = [sys.executable, *flags, "-m", "whyload", "hook", "--harness", harness]
    done = subprocess.run(command, input=stdin, capture_output=True, check=True)
    return done.stderr.decode() if flags else done.stdout.decode()


@pytest.mark.parametrize(
    ("harness", "event"),
    [
        ("claude", "UserPromptSubmit"),
        ("codex", "UserPromptSubmit"),
        ("gemini", "BeforeAgent"),
        ("copilot", None),
    ],
)
def test_each_harness_is_answered_in_its_own_form(root, harness, event):
    answer = json.loads(hook(root, {"prompt": MIGRATE}, harness))
    inner = answer.get("hookSpecificOutput", answer)
    assert inner.get("hookEventName") == event
    assert "CANARY-MIGRATE" in inner["additionalContext"]


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini", "copilot"])
def test_by_default_a_clear_match_is_a_hint_and_a_leading_slash_brings_the_body(root, harness):
    (root / "whyload.toml").unlink()
    hinted = hook(root, {"prompt": MIGRATE, "session_id": "one"}, harness)
    assert BODY in hinted
    assert "CANARY" not in hinted
    assert "CANARY" in hook(root, {"prompt": " /wipe staging", "session_id": "one"}, harness)


def test_a_body_from_the_hook_holds_no_credential(root):
    token = "gh" + "p_" + "7Zk3Vn9q" * 5
    write(root, {".github/skills/new/SKILL.md": f"Log in with {token} first.\n"})
    assert "Log in with [redacted] first." in hook(root, {"prompt": "/new"})


def test_the_setting_takes_effect_on_the_next_prompt(root):
    (root / "whyload.toml").unlink()
    time.sleep(0.03)
    assert "CANARY" not in hook(root, {"prompt": MIGRATE})
    assert "CANARY" in hook(write(root, INLINING), {"prompt": MIGRATE})


@pytest.mark.parametrize(
    "prompt",
    ["the /wipe page 404s", "Fix this:\n/wipe", "/wipe/logs is full", "/wipe.md", "/absent /wipe"],
)
def test_a_slash_that_does_not_open_the_prompt_as_a_name_is_no_request(root, prompt):
    assert "CANARY" not in hook(root, {"prompt": prompt})


def test_a_body_comes_once_a_session_until_a_compaction_or_an_edit(root):
    prompt = {"prompt": MIGRATE, "session_id": "../one"}
    assert ["CANARY" in hook(root, prompt) for _ in range(2)] == [True, False]
    assert "CANARY" in hook(root, prompt | {"session_id": "two"})
    assert hook(root, {"hook_event_name": "PreCompact", "session_id": "../one"}) == ""
    assert "CANARY" in hook(root, prompt)
    before = os.stat(root / BODY)
    write(root, {BODY: SKILLS[BODY].replace("CANARY", "PARROT")})
    os.utime(root / BODY, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "PARROT" in hook(root, prompt)


def test_a_new_skill_is_noticed_and_a_damaged_cache_is_passed_by(root):
    assert hook(root, {"prompt": "/new"}) == ""
    write(root, {".github/skills/new/SKILL.md": "CANARY-NEW\n"})
    assert "CANARY-NEW" in hook(root, {"prompt": "/new"})
    for file in (root.parent / "cache").glob("hook-*/*"):
        file.write_bytes(file.read_bytes().replace(b"CANARY", b"PARROT"))
    assert "CANARY-NEW" in hook(root, {"prompt": "/new"})


def test_a_body_over_the_cap_becomes_a_hint(root):
    output = hook(write(root, {BODY: SKILLS[BODY] + "é" * 6000}), {"prompt": MIGRATE})
    assert len(output.encode()) < 10_000
    assert "db-migrations/SKILL.md" in output
    assert "CANARY" not in output


def test_a_slash_that_the_harness_expands_is_not_doubled(root):
    write(root, {".claude/skills/own/SKILL.md": "CANARY-OWN\n"})
    assert ["CANARY" in hook(root, {"prompt": prompt}) for prompt in ("/own", "/wipe")] == [
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("event", "harness"),
    [
        (b"", "claude"),
        (b"[1]", "codex"),
        (b"\xff", "gemini"),
        ({"prompt": MIGRATE}, "nope"),
        ({"prompt": "x", "cwd": "/absent"}, "claude"),
    ],
)
def test_a_fault_adds_nothing_and_exits_0(root, event, harness):
    assert hook(root, event, harness) == ""


def test_a_warm_hook_imports_nothing_heavy(root):
    hook(root, {"prompt": MIGRATE})
    imported = {
        line.split("|")[-1].strip()
        for line in hook(root, {"prompt": MIGRATE}, flags=["-Ximporttime"]).splitlines()
    }
    assert "whyload.router" in imported
    assert not imported & {"click", "msgspec", "yaml", "numpy", "typing", "whyload.model"}


def test_the_official_client_drives_the_server(root):
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "whyload", "serve", "-C", str(root)],
        env=dict(os.environ),
    )

    async def drive():
        async with Client(command) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                return ("error: " if result.is_error else "") + result.content[0].text

            assert len((await client.list_tools()).tools) == 5
            assert "wipe" not in await call("list_skills")
            assert json.loads(await call("find_skill", query=MIGRATE))["inline"] == "db-migrations"
            assert (
                await call("read_skill_file", name="db-migrations", path="references/more.md")
                == "CANARY-MORE\n"
            )
            assert (await call("read_skill_file", name="css", path="../wipe/SKILL.md")).startswith(
                "error"
            )
            assert "hidden" in await call("load_skill", name="wipe")
            assert (
                json.loads(await call("why", target="css", harness="claude"))["verdicts"][0][
                    "status"
                ]
                == "silent"
            )
            write(root, {BODY: "Edited.\n"})
            assert (await call("load_skill", name="db-migrations")).endswith("Edited.\n")

    asyncio.run(drive())


@pytest.mark.parametrize(("harness", "call"), [("claude", "/mine go"), ("codex", "use $mine")])
def test_a_body_that_the_harness_sent_is_not_sent_again(root, harness, call):
    text = SKILLS[BODY].replace("db-migrations", "mine")
    (root / BODY).unlink()
    write(root, {f"{top}/skills/mine/SKILL.md": text for top in (".claude", ".codex")})
    assert "CANARY-MIGRATE" in hook(root, {"prompt": MIGRATE, "session_id": "a"}, harness)
    for prompt in (call, MIGRATE):
        assert "CANARY-MIGRATE" not in hook(root, {"prompt": prompt, "session_id": "b"}, harness)
