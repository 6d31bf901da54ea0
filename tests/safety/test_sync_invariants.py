"""Whatever the project, a sync brings each line once or says why not, and harms nothing.

WHYLOAD_SEEDS=0:300 gives a long run.
"""

import json
import os
import random
import re

import needs
import pytest
from helpers import cli, cli_json, repository, snapshot

from whyload import Project
from whyload.model import Part, Scenario, Step, StepKind

FIVE = ["claude", "codex", "copilot", "gemini", "opencode"]
SEEDS = range(*map(int, os.environ.get("WHYLOAD_SEEDS", "0:3").split(":")))
MARK = re.compile(r"mark\d+x")
FOLDERS = ("", "", "web/", "web/ui/", "api/")
GUIDES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
ROOT_GUIDES = (*GUIDES, ".github/copilot-instructions.md", ".claude/CLAUDE.md")
NAMED = "---\nname: NAME\ndescription: Use it for NAME.\n---\n"
PAGES = {
    ".github/copilot-instructions.md": [""],
    ".claude/CLAUDE.md": [""],
    ".claude/rules/NAME.md": ["", '---\npaths: ["GLOB"]\n---\n'],
    ".cursor/rules/NAME.mdc": [
        "---\nalwaysApply: true\n---\n",
        "---\nglobs: GLOB\n---\n",
        "---\ndescription: Use it for NAME.\n---\n",
    ],
    ".github/instructions/NAME.instructions.md": ['---\napplyTo: "GLOB"\n---\n'],
    ".claude/skills/NAME/SKILL.md": [
        NAMED,
        NAMED.replace("name:", "disable-model-invocation: true\nname:"),
    ],
    ".agents/skills/NAME/SKILL.md": [NAMED],
    ".gemini/skills/NAME/SKILL.md": [NAMED],
    ".github/skills/NAME/SKILL.md": [NAMED],
    "web/.claude/skills/NAME/SKILL.md": [NAMED],
    ".claude/agents/NAME.md": [NAMED, NAMED.replace("name:", "tools: Read, Grep\nname:")],
    ".github/agents/NAME.agent.md": [NAMED],
    ".gemini/agents/NAME.md": [NAMED],
    ".claude/commands/NAME.md": ["", "---\ndescription: Does NAME.\n---\n"],
    ".cursor/commands/NAME.md": [""],
    ".opencode/commands/NAME.md": ["---\ndescription: Does NAME.\n---\n"],
    ".github/prompts/NAME.prompt.md": ["---\ndescription: Does NAME.\n---\n"],
}
WORK = ("web/a.ts", "web/ui/b.ts", "api/c.py")


def random_project(chance):
    """Return its files, and the file of each mark. Every line has a mark of its own."""
    files, homes = dict.fromkeys(WORK, ""), {}

    def add(path, header=""):
        marks = [f"mark{len(homes) + n}x" for n in range(chance.randint(1, 3))]
        homes.update(dict.fromkeys(marks, path))
        text = header + "".join(f"Always heed {mark} in all that you do here.\n" for mark in marks)
        files[path] = text.replace("\n", "\r\n") if chance.random() < 0.15 else text

    for path in sorted({chance.choice(FOLDERS) + chance.choice(GUIDES) for _ in range(3)}):
        if chance.random() < 0.7:
            add(path)
    if "CLAUDE.md" in files and chance.random() < 0.5:
        add("docs/style.md")
        files["CLAUDE.md"] += "\n@docs/style.md\n"
    for number, pattern in enumerate(chance.sample(sorted(PAGES), chance.randint(1, 5))):
        header = chance.choice(PAGES[pattern]).replace("GLOB", chance.choice(["web/**", "**/*.py"]))
        add(pattern.replace("NAME", f"n{number}"), header.replace("NAME", f"n{number}"))
    if chance.random() < 0.4:
        file = chance.choice([".mcp.json", ".cursor/mcp.json", ".gemini/settings.json"])
        files[file] = json.dumps({"mcpServers": {"docs": {"url": "https://docs.test/mcp"}}})
        files[file] = files[file].replace('"url"', '"type": "http", "url"')
    return files, homes


def reachable(root, harness):
    decisions = Project(root, personal=False).trace(harness, survey=True).decisions
    found = (one.if_launched or one for one in decisions)
    return {mark for one in found if one.tier for mark in MARK.findall(one.text)}


def doubled(root, harness):
    work = Scenario(steps=tuple(Step(StepKind.READ, file) for file in WORK))
    loads = Project(root, personal=False).trace(harness, work).loads
    marks = MARK.findall("".join(load.text for load in loads if load.part is Part.TEXT))
    return {mark for mark in marks if marks.count(mark) > 1}


def faults(root, options):
    findings = cli_json(root, "check", *options)["findings"]
    grave = (one for one in findings if one["severity"] != "note")
    return {(one["rule"], one["path"]): f"{one['message']}: {one['fix']}" for one in grave}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sync_brings_each_line_once_and_harms_nothing(tmp_path, seed):
    needs.symlinks()
    chance = random.Random(seed)
    files, homes = random_project(chance)
    root = repository(tmp_path, files)
    targets = chance.sample(FIVE, chance.randint(2, 5))
    named = ["--harness", ",".join(targets)]
    in_use = [one["harness"] for one in cli_json(root, "trace")["traces"]]
    everyone = list(dict.fromkeys([*targets, *in_use]))
    before = {one: (reachable(root, one), doubled(root, one)) for one in everyone}
    known = faults(root, named)
    wanted = set().union(*(marks for marks, _ in before.values()))

    for step in ("sync", "edit", "delete"):
        if step != "sync":
            path = chance.choice(
                sorted(set(homes.values()) - {"docs/style.md", "CLAUDE.md"}) or [""]
            )
            if not path:
                break
            gone = {mark for mark, home in homes.items() if home == path}
            if step == "edit":
                gone = {min(gone)}
                text = (root / path).read_bytes()
                (root / path).write_bytes(
                    text.replace(min(gone).encode(), b"nothing" + str(seed).encode())
                )
            else:
                (root / path).unlink()
            homes = {mark: home for mark, home in homes.items() if mark not in gone}
            wanted -= gone
        options = [*named, *["--no-links"] * (chance.random() < 0.3)]
        result = cli(root, "sync", *options, "--json")
        assert result.exit_code == 0, result.output
        report = json.loads(result.stdout)
        left_out = [one for one in report["losses"] if one["message"].startswith("left out")]
        for harness, (had, twice) in before.items():
            has = reachable(root, harness)
            assert had & wanted <= has, harness
            assert has <= homes.keys(), f"{harness} still gets what is gone"
            assert doubled(root, harness) <= twice, harness
            names = [one["name"] for one in left_out if one["harness"] == harness]
            for mark in wanted - has if harness in targets else ():
                assert any(name in homes[mark] for name in names), (harness, homes[mark])
        if os.environ.get("WHYLOAD_SEEDS"):
            print(*(f"LEFT {one}" for one in left_out), sep="\n")
        now = faults(root, named)
        new = {key: now[key] for key in now.keys() - known.keys()}
        # The import of a root instruction file is not recorded, so it outlasts that file.
        expected = {"broken-import"} if step == "delete" and path in ROOT_GUIDES else set()
        assert {rule for rule, _ in new} <= expected, new
        assert left_out or not any(rule in ("parity", "no-instructions") for rule, _ in now)
        assert not [words for words in now.values() if "run `whyload sync --harness" in words]
        files_before = snapshot(root)
        assert not cli_json(root, "sync", *options)["files"]
        assert snapshot(root) == files_before
