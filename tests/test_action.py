"""The composite action, and the pre-commit hooks."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from github_mock import BOT, TOKEN, GitHub
from helpers import cli, git, repository, skill, write
from markdown_it import MarkdownIt
from pull_requests import LONG, Origin

from whyload import Link

ROOT = Path(__file__).parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
MARKER = "<!-- whyload -->"
FLAT_SKILL = {".claude/skills/a.md": skill("a")}


@pytest.fixture
def github():
    with closing(GitHub()) as server:
        yield server


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path, {"CLAUDE.md": "Hi.\n"})


def pull_request(origin, labels=()):
    """Its base.sha lags behind main, as GitHub's may."""
    head = {"sha": git(origin.root, "rev-parse", "work").strip(), "ref": "work"}
    base, named = {"sha": origin.start, "ref": "main"}, [{"name": name} for name in labels]
    return {"pull_request": {"number": 7, "base": base, "head": head, "labels": named}}


def push(branch, before):
    repo = {"default_branch": "main"}
    return {"ref": f"refs/heads/{branch}", "before": before, "repository": repo}


def runner_variables(github, clone, name, event):
    (event_file := clone.with_suffix(".json")).write_text(json.dumps(event))
    (summary := clone.with_suffix(".md")).write_text("")
    return {
        "GITHUB_API_URL": github.url,
        "GITHUB_REPOSITORY": "team/shop",
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(event_file),
        "GITHUB_SHA": git(clone, "rev-parse", "HEAD").strip(),
        "GITHUB_STEP_SUMMARY": str(summary),
    }


@pytest.fixture
def run(origin, github):
    """Run the Action's command. By default, it is on the pull request's merge commit."""

    def run(*options, clone=None, event=None, name="pull_request", token=TOKEN):
        clone = clone or origin.checkout(origin.test_merge())
        env = runner_variables(github, clone, name, event or pull_request(origin))
        done = cli(clone, "action", *options, env=env | {"WHYLOAD_GITHUB_TOKEN": token})
        summary = clone.with_suffix(".md").read_text("utf-8")
        assert TOKEN not in done.output + summary
        return SimpleNamespace(status=done.exit_code, log=done.output, summary=summary, clone=clone)

    return run


def test_the_action_is_valid_by_githubs_schema():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema=vendor.github-actions"]
    assert subprocess.run([*command, ROOT / "action.yml"]).returncode == 0


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
def test_actionlint_passes_our_workflows_and_the_manuals(tmp_path):
    page = (ROOT / "docs" / "pull-requests.md").read_text("utf-8")
    pasted = re.search(r"(?s)```yaml\n(.*?)```", page)[1]
    # It knows the inputs only of an action in the same repository.
    local = pasted.replace("OWNER/whyload@COMMIT", "./")
    files = {".github/workflows/pasted.yml": pasted, ".github/workflows/local.yml": local}
    root = repository(tmp_path, files | {"action.yml": (ROOT / "action.yml").read_text()})
    shutil.copytree(ROOT / ".github", root / ".github", dirs_exist_ok=True)
    assert subprocess.run(["actionlint"], cwd=root).returncode == 0
    write(root, {".github/workflows/local.yml": local.replace("sarif:", "sarf:")})
    assert subprocess.run(["actionlint"], cwd=root, capture_output=True).returncode == 1


@pytest.mark.skipif(os.name == "nt", reason="needs bash")
def test_the_step_in_action_yml_passes_its_inputs_on(origin, github):
    origin.commit("work", FLAT_SKILL | {"CLAUDE.md": "Hi there.\n"})
    clone, step = origin.checkout(origin.test_merge()), ACTION["runs"]["steps"][-1]
    inputs = {name: one["default"] for name, one in ACTION["inputs"].items()}
    inputs |= {"token": TOKEN, "sarif": "out/a b.sarif"}
    env = {key: inputs[re.search(r"inputs\.(\S+)", one)[1]] for key, one in step["env"].items()}
    env |= runner_variables(github, clone, "pull_request", pull_request(origin))
    env["WHYLOAD"] = shutil.which("whyload", path=Path(sys.executable).parent)
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(command, cwd=clone, env=os.environ | env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "")
    assert "\n::error file=.claude/skills/a.md" in done.stdout
    (comment,) = github.comments
    assert comment["body"] == f"{MARKER}\n{clone.with_suffix('.md').read_text()}"
    assert "`misplaced` in .claude/skills/a.md" in comment["body"]
    assert "| CLAUDE.md | claude |" in comment["body"]
    assert len(json.loads((clone / "out/a b.sarif").read_text())["runs"][0]["results"]) == 1


def test_a_pull_request_does_not_answer_for_what_main_added(origin, github, run):
    origin.commit("work", {"a.txt": "a"})
    main = origin.commit("main", FLAT_SKILL | {"CLAUDE.md": LONG})
    for options in ([], [f"--base={origin.start}"], ["--base=main"], ["--base=HEAD~1"]):
        done = run(*options)
        assert (done.status, f"Compared with {main[:12]}" in done.summary) == (0, True)
    assert github.writes == []
    assert run("--base=", "--comment=false").status == 1
    assert github.writes == []


@pytest.mark.parametrize("depth", [1, 0])
def test_a_checkout_of_the_head_is_compared_with_the_true_merge_base(origin, run, depth):
    origin.commit("work", {"a.txt": "a"})
    fork = origin.commit("main", {"CLAUDE.md": LONG})
    origin.merge("main", into="work")  # so the head's first parent is no base
    git(origin.root, "checkout", "-q", "main")
    for _ in range(35 * depth):  # past the first fetch
        git(origin.root, "commit", "-qm", "more", "--allow-empty")
    origin.commit("main", {"CLAUDE.md": "Short.\n"})
    done = run(clone=origin.checkout("work", depth))
    assert (done.status, f"{fork[:12]}, where this branch left main" in done.log) == (0, True)
    assert depth or not (done.clone / ".git/shallow").exists()


def test_a_base_that_cannot_be_fetched_is_an_error_and_outdates_the_comment(origin, github, run):
    origin.commit("work", {"a.txt": "a"})
    github.add_comment(BOT, f"{MARKER}\nPassed.")
    clone = origin.checkout("work")
    git(clone, "remote", "set-url", "origin", str(clone / "gone"))
    done = run(clone=clone)
    assert (done.status, "fetch-depth: 0" in done.summary) == (2, True)
    assert done.log.startswith("::error title=whyload::cannot fetch refs/heads/main")
    assert "Not checked" in github.comments[0]["body"]


def test_a_checkout_of_the_target_does_not_pass_for_the_pull_request(origin, run):
    origin.commit("work", FLAT_SKILL)
    done = run(clone=origin.checkout("main"), name="pull_request_target")
    assert (done.status, "has nothing of pull request 7" in done.log) == (2, True)


def test_a_label_on_a_merged_pull_request_fails_nothing(origin, github, run):
    event = {"pull_request": {"number": 7, "state": "closed"}}
    done = run(clone=origin.root, event=event)
    assert (done.status, "is closed" in done.log, github.requests) == (0, True, [])


def test_each_launch_folder_has_its_own_comment(origin, github, run):
    origin.commit("work", {"web/CLAUDE.md": "Use tabs.\n"})
    clone = run().clone
    env = runner_variables(github, clone, "pull_request", pull_request(origin))
    cli(clone / "web", "action", env=env | {"WHYLOAD_GITHUB_TOKEN": TOKEN})
    headings = [comment["body"].splitlines()[1] for comment in github.comments]
    assert headings == ["### Agent context", "### Agent context in web"]


def test_a_push_answers_for_its_own_commits_and_its_sarif_has_everything(origin, run, tmp_path):
    pushed = origin.commit("work", {"a.txt": "a"})
    before = origin.commit("main", FLAT_SKILL | {"CLAUDE.md": LONG})
    origin.merge("main", into="work")
    assert run(clone=origin.checkout("work"), name="push", event=push("work", pushed)).status == 0
    for name in "bc":
        origin.commit("main", {name: name})
    on_main, sarif = {"clone": origin.checkout("main"), "name": "push"}, tmp_path / "out.sarif"
    assert run(f"--sarif={sarif}", event=push("main", before), **on_main).status == 0
    assert "misplaced" in [r["ruleId"] for r in json.loads(sarif.read_text())["runs"][0]["results"]]
    first = run(event=push("main", "0" * 40), **on_main)
    assert (first.status, "everything was checked" in first.summary) == (1, True)


def test_a_label_accepts_growth_in_the_pull_request_the_queue_and_the_push(origin, github, run):
    origin.commit("work", {"CLAUDE.md": LONG})
    clone = origin.checkout(merged := origin.test_merge())
    group = {
        "base_sha": origin.start,
        "head_ref": f"refs/heads/gh-readonly-queue/main/pr-7-{merged}",
    }
    events = {
        "pull_request": pull_request(origin),
        "merge_group": {"merge_group": group},
        "push": push("main", origin.start),
    }
    assert [run(clone=clone, name=n, event=e).status for n, e in events.items()] == [1, 1, 1]
    assert 'or the label "accept-context-growth"' in github.comments[0]["body"]
    github.labels = ["Accept-Context-Growth"]
    assert [run(clone=clone, name=n, event=e).status for n, e in events.items()] == [0, 0, 0]
    assert 'accepted by the label "accept-context-growth"' in github.comments[0]["body"]
    assert run("--growth-label=", clone=clone).status == 1
    labelled = pull_request(origin, ["big"])
    assert run("--growth-label=big", clone=clone, event=labelled, token="").status == 0


def test_a_trailer_counts_at_depth_one_unless_it_is_mains(origin, run):
    origin.commit("main", {}, "Earlier\n\nAccept-Context-Growth: 5000")
    origin.merge("main", into="work")
    origin.commit("main", {"a.txt": "a"})
    origin.commit("work", {"CLAUDE.md": LONG})
    assert run().status == 1
    accepting = origin.commit("work", {}, "Accept\n\nAccept-Context-Growth: 1,200")
    origin.commit("work", {"b.txt": "b"})
    done = run()
    assert (done.status, f"accepted by the trailer in {accepting[:7]}." in done.log) == (0, True)


def test_one_comment_is_found_by_marker_and_author_and_updated(origin, github, run):
    others = [("someone", f"{MARKER}\nMine."), (None, MARKER), (BOT, f"> {MARKER}"), (BOT, None)]
    before = [dict(github.add_comment(*one)) for one in others * 30]
    origin.commit("work", FLAT_SKILL)
    run(clone=run().clone)
    assert (github.writes, "**Failed.**" in github.comments[-1]["body"]) == (["POST"], True)
    git(origin.root, "checkout", "-q", "work")
    git(origin.root, "rm", "-q", *FLAT_SKILL)
    origin.commit(None, {})
    run()
    assert (github.writes, github.comments[:-1]) == (["POST", "PATCH"], before)
    assert "**Passed.**" in github.comments[-1]["body"]


def test_another_token_finds_its_own_comment(origin, github, run):
    origin.commit("work", FLAT_SKILL)
    github.login = "a-person"
    clone = run(clone=run().clone).clone
    github.login = "our-app[bot]"
    assert "set `comment-author: our-app[bot]`" in run(clone=clone).log
    run("--comment-author=our-app[bot]", clone=clone)
    assert github.writes == ["POST", "POST"]


def test_without_the_right_to_comment_the_summary_has_the_costs(origin, github, run):
    market = {"m": {"source": {"source": "directory", "path": "./"}}}
    tables = {
        ".claude-plugin/marketplace.json": {
            "name": "m",
            "owner": {"name": "team"},
            "plugins": [{"name": "kit", "source": "./kit"}],
        },
        "kit/.claude-plugin/plugin.json": {"name": "kit"},
        ".claude/settings.json": {
            "enabledPlugins": {"kit@m": True},
            "extraKnownMarketplaces": market,
        },
        ".mcp.json": {"mcpServers": {"db": {"command": "db"}}},
    }
    files = {name: json.dumps(table) for name, table in tables.items()}
    origin.commit("work", files | {"kit/skills/a/SKILL.md": skill("a")})
    github.may_write = False
    done = run("--harness=claude,copilot")
    assert (done.status, github.comments) == (0, [])
    assert "::notice title=whyload::No comment was written" in done.log
    assert "| plugin kit" in done.summary
    assert "| .mcp.json (db) | claude" in done.summary


def test_the_token_follows_no_redirect_or_plain_proxy(origin, github, run, monkeypatch):
    origin.commit("work", {"CLAUDE.md": "Hello.\n"})
    with closing(GitHub()) as elsewhere:
        github.moved_to = elsewhere.url
        monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/api/v3"))
        monkeypatch.setenv("no_proxy", "")
        done = run()
    assert (done.status, "status 307" in done.log, elsewhere.requests) == (0, True, [])
    assert "is not a token" in run(clone=done.clone, token=f"{TOKEN}\nmore").log


def test_a_long_comment_is_cut_and_the_summary_has_every_finding(origin, github, run):
    rules = {
        f".claude/rules/{'@' * 60}{n}.md": f'---\npaths: "gone{n}/**"\n---\nRule {n}.\n'
        for n in range(150)
    }
    origin.commit("work", rules)
    done = run()
    (comment,) = github.comments
    assert 55_000 < len(comment["body"].encode()) <= 65_536
    assert re.search(r"(?s)And \d+ more, which the job summary lists.*\| claude ", comment["body"])
    assert done.summary.count("`dead-glob`") == len(rules)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such file names")
def test_users_text_stays_text_and_a_secret_file_is_not_quoted(origin, github, run):
    name = "@team <b>|`x` [a](b) #1 www.a.b :tada:\n::error::x"
    private = '---\npaths: "hush-hush/**"\n---\nRule.\n'
    files = {f".claude/rules/{name}.md": '---\npaths: "gone/**"\n---\nUse tabs.\n', ".env": private}
    origin.commit("work", files | {".claude/rules/linked.md": Link("../../.env")})
    done = run()
    html = MarkdownIt("commonmark").enable("table").render(body := github.comments[0]["body"])
    assert html.replace("<!---->", "").count("@team &lt;b&gt;|`x` [a](b) #1 www.a.b :tada:") == 2
    assert not re.search(r"<b>|<a |@team|#1|www\.a|:tada:", html)
    assert not re.search(r"(?m)^::error::", done.log)
    assert ("linked.md" in body, "hush" in body + done.log + done.summary) == (True, False)


def test_the_hooks_report_and_repair_at_their_stages_only(tmp_path):
    root = repository(tmp_path, FLAT_SKILL)
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert [cli(root, *shlex.split(hook["entry"])[1:]).exit_code for hook in hooks] == [1, 0]
    assert hooks[1]["stages"] == ["pre-commit", "manual"]
    assert not any(stage.startswith(("post", "commit-msg")) for stage in hooks[0]["stages"])
