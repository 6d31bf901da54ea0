"""Packages in local git repositories that stand in for github.com, and projects that use them."""

import json
import tomllib

from helpers import cli, git, repository, skill, write

from whyload import Project

OBSERVED = ["claude", "codex", "copilot", "gemini", "opencode"]
EVERY = [*OBSERVED, "cursor", "vscode"]
HOOKS = {
    "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "sh ./scripts/hi.sh"}]}]}
}
SERVER = """dependencies:
  mcp:
    - {name: db, registry: false, transport: stdio, command: db-server, env: {DB_TOKEN: "${DB_TOKEN}"}}
"""
KIT = {
    "apm.yml": "name: kit\nversion: 1.0.0\n" + SERVER,
    ".apm/instructions/style.instructions.md": "CANARY-ALWAYS\n",
    ".apm/instructions/py.instructions.md": '---\napplyTo: "**/*.{py,pyi}"\n---\nCANARY-PY\n',
    ".apm/instructions/api.instructions.md": "---\napplyTo: src/api/**\n---\nCANARY-API\n",
    ".apm/skills/tidy/SKILL.md": skill("tidy", body="CANARY-SKILL\n"),
    ".apm/skills/tidy/references/more.md": "More.\n",
    ".apm/agents/critic.agent.md": "---\ndescription: Reviews code\ntools: Read, Grep\n---\nCANARY-AGENT\n",
    ".apm/prompts/ship.prompt.md": "---\ndescription: Ship it\ninput: [env]\n---\nCANARY-PROMPT ${input:env}\n",
    ".apm/hooks/hello.json": json.dumps(HOOKS),
    ".apm/hooks/scripts/hi.sh": "echo CANARY-HOOK\n",
}


def manifest(*dependencies, more=""):
    listed = "".join(f"    - {dependency}\n" for dependency in dependencies)
    return f"name: test\nversion: 1.0.0\n{more}" + (
        f"dependencies:\n  apm:\n{listed}" if listed else ""
    )


def rule(name, text=None):
    return {f".apm/instructions/{name}.instructions.md": f"{text or name}\n"}


class Shelf:
    def __init__(self, folder, monkeypatch):
        self.folder = folder
        remotes = ["https://github.com/", "git@github.com:", "https://git.example.com/"]
        rules = "".join(f"  insteadOf = {remote}\n" for remote in remotes)
        write(folder, {"gitconfig": f'[url "{(folder / "repos").as_uri()}/"]\n{rules}'})
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(folder / "gitconfig"))
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")  # no test reaches a network
        monkeypatch.setenv("WHYLOAD_CACHE_DIR", str(folder / "cache"))
        for name in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(name, str(folder / "home"))
        (folder / "home").mkdir()

    def repository(self, name):
        return self.folder / "repos" / "acme" / f"{name}.git"

    def publish(self, name, files, *tags):
        """One more commit of acme/NAME, which then holds just `files`."""
        root = self.repository(name)
        if not root.exists():
            repository(root, {})
        git(root, "rm", "-rqf", "--ignore-unmatch", ".")
        git(write(root, files), "add", "-Af")
        git(root, "commit", "-q", "--allow-empty", "-m", "release")
        for tag in tags:
            git(root, "tag", "-f", "-a", "-m", tag, tag)
        return git(root, "rev-parse", "HEAD").strip()

    def project(self, *dependencies, targets=("claude",), files=None, name="project"):
        text = manifest(*dependencies, more=f"targets: [{', '.join(targets)}]\n")
        return repository(self.folder / name, {"apm.yml": text, **(files or {})})


def install(root, *arguments, command="install"):
    result = cli(root, command, *arguments)
    assert result.exit_code == 0, result.output
    return result


def failure(root, *arguments, status=1, command="install"):
    result = cli(root, command, *arguments)
    assert result.exit_code == status, result.output
    return " ".join(result.stderr.split())


def lock_of(root):
    return tomllib.loads((root / "whyload.lock").read_text("utf-8"))


def skills_in(root):
    return sorted(path.name for path in root.glob(".claude/skills/*") if path.is_dir())


def tags_of(root):
    return {
        name: package.get("tag")
        for name, package in lock_of(root)["packages"].items()
        if name != "."
    }


def standing_text(root, harness="claude"):
    return "".join(load.text for load in Project(root).trace(harness).loads)
