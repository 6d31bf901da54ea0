import pytest
from helpers import cli, cli_json, git, repository, skill, snapshot, write

RULE = '---\npaths: "{}"\n---\nUse strict types.\n'


def changes(root, *arguments):
    diffs = cli_json(root, "diff", *arguments)["harnesses"]
    return {(d["harness"], c["path"]): c["verb"] for d in diffs for c in d["changes"]}


def test_a_new_file_can_stop_another_from_loading(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Use tabs.\n"}, commit=True)
    before = snapshot(write(root, {"CLAUDE.md": "Be brief.\n"}))
    assert changes(root, "HEAD") == {
        ("claude", "AGENTS.md"): "stops",
        ("claude", "CLAUDE.md"): "starts",
    }
    assert snapshot(root) == before


def test_tier_scope_and_size_are_told_apart(tmp_path):
    old = {
        ".claude/rules/a.md": "Use strict types.\n",
        ".claude/rules/b.md": RULE.format("*.py"),
        "CLAUDE.md": "Hi.\n",
    }
    root = repository(tmp_path, old, commit=True)
    write(
        root,
        {
            ".claude/rules/a.md": RULE.format("*.ts"),
            ".claude/rules/b.md": RULE.format("*.go"),
            "CLAUDE.md": "Hi there.\n",
        },
    )
    assert list(changes(root).values()) == ["tier", "scope", "size"]
    (diff,) = cli_json(root, "diff")["harnesses"]
    assert diff["after"]["always"] - diff["before"]["always"] == -3


def test_two_revisions_are_compared_whatever_is_on_disk(tmp_path):
    root = repository(tmp_path, {".claude/skills/a/SKILL.md": skill("a")}, commit=True)
    git(root, "rm", "-rq", ".claude")
    git(root, "commit", "-qm", "drop")
    write(root, {"CLAUDE.md": "Uncommitted.\n"})
    assert changes(root, "HEAD~", "HEAD") == {("claude", ".claude/skills/a/SKILL.md"): "stops"}


def test_line_ends_alone_are_no_change(tmp_path):
    root = write(
        repository(tmp_path, {"AGENTS.md": "a\nb\n"}, commit=True), {"AGENTS.md": "a\r\nb\r\n"}
    )
    assert cli(root, "diff").stdout == "No change to what any agent loads.\n"


def test_markdown_keeps_names_as_text(tmp_path):
    root = write(
        repository(tmp_path, {}, commit=True), {".claude/rules/[x](y) @me `z`.md": "Hi.\n"}
    )
    comment = cli(root, "diff", "--format=markdown").stdout
    assert "| file | agents | change |" in comment
    assert (
        r"| .claude/rules/\[x\](y) @<!---->me \`z\`.md | claude | starts loading: always" in comment
    )


def test_ranges_are_read_as_git_reads_them(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Use tabs.\n"}, commit=True)
    git(root, "branch", "old")
    git(write(root, {"AGENTS.md": "Use tabs, and be brief.\n"}), "commit", "-qam", "grow")
    assert changes(root, "old..") == changes(root, "main..old") == {("codex", "AGENTS.md"): "size"}
    assert changes(root, "main...old") == {}


def test_a_file_that_is_now_sent_twice_says_what_that_adds(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Hi.\n"}, commit=True)
    write(root, {"CLAUDE.md": "Hi.\n@AGENTS.md\n"})
    assert "copilot: +3 tokens on every request" in cli(root, "diff", "--harness=copilot").stdout


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_star_of_a_documented_harness_is_explained(tmp_path, form):
    root = write(repository(tmp_path, {}, commit=True), {"AGENTS.md": "Use tabs.\n"})
    for harness, is_explained in (("cursor", True), ("codex", False)):
        output = cli(root, "diff", f"--format={form}", f"--harness={harness}").stdout
        assert ("from its documentation" in output) is is_explained


@pytest.mark.parametrize("is_converted", [True, False])
def test_a_revision_has_the_line_ends_of_its_checkout(tmp_path, is_converted):
    """With CRLF, and only then, the file passes Codex's cap."""
    attributes = {".gitattributes": "*.md text eol=crlf\n"} if is_converted else {}
    root = repository(tmp_path, {"AGENTS.md": "- a rule.\n" * 3200} | attributes, commit=True)
    write(root, {"AGENTS.md": "- a rule.\r\n" * 3200})
    assert cli(root, "check", "--base=HEAD", "--harness=codex").exit_code == int(not is_converted)


def test_an_edit_of_the_same_size_is_a_change(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": "Always push to main.\n"}, commit=True)
    write(root, {"AGENTS.md": "Never push to main.\n"})
    assert "is reworded, at the same size" in cli(root, "diff").stdout
