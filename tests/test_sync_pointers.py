"""A long scoped rule reaches an agent without scopes as a pointer."""

from helpers import repository, snapshot
from syncing import FIVE, edit, faults, holders, is_settled, sync, times

RULE = ".claude/rules/py.md"
POINTER = f"Before you work on files that match `**/*.py`, read `{RULE}`."


def rule(glob, lines=80, name="py"):
    body = "".join(f"Rule {n} for {name} holds in each file.\n" for n in range(lines))
    return f'---\npaths: ["{glob}"]\n---\n{body}'


def test_a_long_rule_is_pointed_to_and_its_body_is_free_to_change(tmp_path):
    root = repository(tmp_path, {"CLAUDE.md": "Be quick.\n", RULE: rule("**/*.py"), "a.py": ""})
    assert f"codex, gemini and opencode: rule {RULE}: too long" in sync(root)
    assert not any(times(root, harness, "Rule 1 for") for harness in FIVE)
    assert [times(root, harness, POINTER) for harness in ("codex", "gemini", "opencode")] == [1] * 3
    edit(root / RULE, "Rule 1 for", "Law 1 for")
    assert not faults(root)
    assert is_settled(root)


def test_a_pointer_follows_its_rules_scope_and_goes_with_the_rule(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Be quick.\n", RULE: rule("**/*.py"), "a.py": ""})
    before, harnesses = snapshot(root), ("--harness", "codex,opencode")
    sync(root, *harnesses)
    assert holders(root, POINTER) == ["AGENTS.md"]
    edit(root / RULE, "**/*.py", "**/a.py")
    assert "stale-copy" in {name for name, _, _ in faults(root, harnesses)}
    assert "renewed pointer to" in sync(root, *harnesses)
    assert times(root, "codex", "`**/a.py`") == 1
    (root / RULE).unlink()
    sync(root, *harnesses)
    assert snapshot(root)["AGENTS.md"] == before["AGENTS.md"]


def test_a_copied_rule_that_grows_long_becomes_a_pointer(tmp_path):
    root = repository(tmp_path, {RULE: rule("**/*.py", lines=3), "a.py": ""})
    sync(root, "--harness", "claude,codex")
    assert times(root, "codex", "Rule 1 for") == 1
    (root / RULE).write_text(rule("**/*.py"))
    sync(root, "--harness", "claude,codex")
    assert [times(root, "codex", text) for text in ("Rule 1 for", POINTER)] == [0, 1]


def test_a_long_rule_for_one_folder_is_imported_there(tmp_path):
    root = repository(tmp_path, {RULE: rule("api/**"), "api/a.py": ""})
    sync(root, "--harness", "claude,gemini")
    assert [times(root, "gemini", "Rule 1 for", *files) for files in ((), ["api/a.py"])] == [0, 1]
    assert not holders(root, "Before you work")


def test_scoped_rules_do_not_overfill_every_request(tmp_path):
    guide = "".join(f"Guide line {n} holds for all the code.\n" for n in range(1700))
    root = repository(tmp_path, {"AGENTS.md": guide, RULE: rule("**/*.py", lines=3)})
    assert "py.md: left out, since it has no scopes" in sync(root, "--harness", "opencode")


def test_check_takes_a_pointer_or_a_translated_copy_for_its_source(tmp_path):
    long = rule("**/*.py").replace('paths: ["**/*.py"]', "applyTo: '**/*.py'")
    files = {
        "AGENTS.md": "Be quick.\n",
        "a.py": "",
        ".github/instructions/py.instructions.md": long,
        ".github/prompts/ship.prompt.md": "---\nmode: agent\n---\nShip ${input:what} now.\n",
    }
    root, harnesses = repository(tmp_path, files), ("--harness", "codex,gemini")
    sync(root, *harnesses)
    assert not faults(root, harnesses)


def test_a_nested_file_that_codex_has_no_room_for_is_not_put_in_every_request(tmp_path):
    full = "".join(f"Guide line {n} holds for all the code.\n" for n in range(900))
    files = {"AGENTS.md": full, "api/AGENTS.md": "Validate all input.\n"}
    root = repository(tmp_path, files | {".codex/config.toml": "project_doc_max_bytes = 32768\n"})
    assert "api/AGENTS.md: left out, since AGENTS.md" in sync(root, "--harness", "codex")
    assert holders(root, "Validate all") == ["api/AGENTS.md"]
