"""Seeded multi-vendor monorepos to record on a real harness (see tests/cases/README.md).

The generator never asks the model, so a tree cannot be picked for agreeing with it. In the
templates, %c stands for a new canary, %p for the path of a document, and ¦ parts the choices.
"""

import json
import posixpath
import random
import re
from itertools import count
from operator import methodcaller

HARNESSES = ("claude", "codex", "copilot", "gemini", "opencode")

choices = methodcaller("split", "¦")
PACKAGES = choices("apps/web¦apps/Admin¦packages/ui¦packages/ui-kit¦packages/@acme/sdk¦services/api¦services/api/worker¦libs/py_common¦tools/My Scripts¦.github/workflows¦vendor/sdk¦e2e")  # fmt: skip
SOURCES = choices("src/index.ts¦src/app/(shop)/[id]/page.tsx¦src/Button.test.tsx¦main.go¦tests/test_x.py¦migrations/001.sql¦Dockerfile¦ci.yml")  # fmt: skip
DOCUMENTS = choices("docs/style.md¦docs/ai/testing.md¦docs/api.mdx¦CONTRIBUTING.md¦.ai/sec_policy.md¦.cursorrules¦Makefile")  # fmt: skip
SIDE_FILES = choices("CLAUDE.local.md¦AGENTS.override.md¦CONTEXT.md¦.claude/CLAUDE.md¦.gemini/GEMINI.md¦.github/copilot-instructions.md¦agents.md")  # fmt: skip
PERSONAL = choices(".claude/CLAUDE.md¦.codex/AGENTS.md¦.copilot/copilot-instructions.md¦.gemini/GEMINI.md¦.config/opencode/AGENTS.md¦AGENTS.md¦CLAUDE.md")  # fmt: skip
OPENINGS = choices("¦# Guide\n\n¦# 指南\n¦<!-- generated %c -->\n\n¦---\ndescription: %c\nalwaysApply: true\n---\n")  # fmt: skip
PARAGRAPHS = choices(
    "@%p¦@%p\n@%p¦- Style: @%p¦See @%p for more.¦Read @%p.¦**@%p**¦[guide](%p)¦[@%p](x)¦`@%p`¦(see @%p)"
    "¦| Topic | File |\n|---|---|\n| %c | @%p |¦> [!NOTE]\n> Read @%p first¦@%p#testing¦@import %p¦    @%p"
    "¦1. Read @%p, then:\n   ```sh\n   cat @%p\n   ```¦<!-- TODO %c\n\nsee @%p\n-->¦詳細は @%p を参照。"
    "¦<details>\n<summary>More</summary>\n\n@%p\n\n</details>¦```sh\npnpm --filter @acme/web test # %c\n```"
    "¦Use `@acme/ui` and @tanstack/query; ask @alice or dev@acme.example. %c¦### Notes @%p¦@docs/gone.md"
)
GLOBS = choices("%d/**¦%d/**/*¦%d/**/*.{ts,tsx}¦%d/¦%d/*¦./%d/**¦**/*.ts¦**/*.{test,spec}.{ts,tsx}¦*.go¦**.py¦**¦**/migrations/**¦**/Dockerfile*¦src/**/*¦**/(shop)/[id]/**¦{apps,packages}/**/*.ts¦packages/*/src/**¦!**/*.test.tsx")  # fmt: skip
RULE_FORMS = [
    *[(".claude/rules", ".md", key) for key in ("paths", "paths", "paths", "globs")],
    *[(".github/instructions", ".instructions.md", key) for key in ("applyTo", "applyTo", "paths")],
    (".github/instructions", ".md", "applyTo"),
    (".cursor/rules", ".mdc", "globs"),
]
SOUND_DESCRIPTIONS = choices("%c Use when asked.¦\"%c Use when: asked\"¦'%c it''s fine'¦>-\n  %c folded\n  text¦|\n  %c one\n  two: %c¦%c first\n  continued¦%c déjà — 日本語¦%c Fixes #12 %c")  # fmt: skip
ODD_DESCRIPTIONS = choices('%c Use when: asked¦"Quoted" %c¦[beta] %c¦`x` %c¦%c first\n  second: %c¦%c Examples: <example>Context: x\\nuser: "y"</example>¦%c ' + "word " * 230 + "%c")  # fmt: skip
SOUND_SKILL_KEYS = choices('license: MIT¦version: 1.0.0¦metadata:\n  author: acme\n  version: "1"¦tags: [a, b]¦# a comment¦when_to_use: %c')  # fmt: skip
ODD_SKILL_KEYS = choices('allowed-tools: Bash(git:*), Read¦argument-hint: [pr] [base]¦disable-model-invocation: true¦user-invocable: false¦context: fork¦globs: **/*.ts¦paths: "**/*.ts"¦compatibility: Requires: node 20')  # fmt: skip
SKILL_ENDINGS = choices("¦See [api](references/api.md)¦@references/api.md¦Follow @AGENTS.md¦Args: $ARGUMENTS")  # fmt: skip
NAMES = choices("deploy¦review-pr¦db-migrate¦pdf¦a11y¦triage¦i18n¦changelog¦fix-ci¦perf¦storybook¦k8s¦bump¦oncall¦schema¦seed¦webhooks¦xlsx")  # fmt: skip
AGENT_KEYS = {
    "claude": choices("tools: Read, Grep, Skill¦model: inherit¦color: blue¦maxTurns: 5"),
    "copilot": choices("tools: ['read', 'search']¦argument-hint: a task¦include-custom-instructions: true"),
    "gemini": choices("tools:\n  - read_file\n  - grep_search¦kind: local¦temperature: 0.2¦max_turns: 10"),
    "opencode": choices("tools:\n  write: false¦permission:\n  edit: deny¦temperature: 0.1¦steps: 20"),
}  # fmt: skip
CODEX_SETTINGS = choices('project_doc_fallback_filenames = ["CLAUDE.md", ".cursorrules"]¦project_doc_max_bytes = %d¦developer_instructions = "%c"¦model_reasoning_effort = "high"¦compact_prompt = "%c"')  # fmt: skip
OPENCODE_INSTRUCTIONS = choices("CONTRIBUTING.md¦docs/style.md¦AGENTS.md¦CLAUDE.local.md¦./.github/copilot-instructions.md¦~/.claude/CLAUDE.md¦.cursor/rules/*.mdc¦packages/*/AGENTS.md")  # fmt: skip
GEMINI_NAMES = ["AGENTS.md", ["AGENTS.md", "GEMINI.md"], ["GEMINI.md", "CLAUDE.md", "CONTEXT.md"]]
GEMINI_COMMAND = 'description = "%c"\nprompt = "%c {{args}}"\n'
PROMPT_FILES = {"copilot": "prompts/%s.prompt.md", "codex": "prompts/%s.md"}
PROJECT_FOLDERS = {name: f".{name}" for name in HARNESSES} | {"copilot": ".github"}
HOME_FOLDERS = {name: f".{name}" for name in HARNESSES} | {"opencode": ".config/opencode"}


def random_case(harness: str, seed: int) -> dict:
    """A case without `observed`. The same arguments always give the same case."""
    return Monorepo(harness, seed).case()


def is_within(path, folder):
    return f"{path}/".startswith(f"{folder}/")


def relative(target, file):
    return posixpath.relpath(f"/{target}", posixpath.dirname(f"/{file}"))


class Box:
    """The files of a case, and the dice."""

    def __init__(self, seed):
        self.dice, self.files, self.canaries = random.Random(seed), {}, count(1)
        self.pick = self.dice.choice

    def chance(self, probability):
        return self.dice.random() < probability

    def some(self, options, least, most):
        return self.dice.sample(options, min(len(options), self.dice.randint(least, most)))

    def is_free(self, path):
        return not any(is_within(path, taken) or is_within(taken, path) for taken in self.files)

    def put(self, path, text, plain=False):
        """Add a file unless its place is taken. Some Markdown has been through a Windows editor."""
        if not self.is_free(path):
            return False
        text = re.sub("%c", lambda _: f"CANARY-K{next(self.canaries)}", text)
        if path.endswith(".md") and not plain:
            text = text.replace("\n", "\r\n") if self.chance(0.08) else text
            text = "\ufeff" + text if self.chance(0.04) else text
        self.files[path] = text
        return True

    def link(self, path, target):
        if self.is_free(path):
            self.files[path] = {"link": relative(target, path)}


class Monorepo(Box):
    def __init__(self, harness, seed):
        super().__init__(f"{harness} {seed}")
        self.harness, self.seed, self.numbers = harness, seed, count(1)
        self.checkout = self.root = self.pick(["repo"] * 4 + ["home/code/acme"])
        if self.chance(0.12):
            self.root = self.pick([f"{self.checkout}-wt", f"{self.checkout}/.claude/worktrees/wt"])
        self.packages = [f"{self.root}/{name}" for name in self.some(PACKAGES, 3, 5)]
        self.cwd = self.pick(self.packages) if self.chance(0.3) else self.root
        self.habit = self.pick(["link", "import", "copy", "own", "pointer", "absent"])
        self.calls, self.prompts = [], []

    def case(self):
        self.add_callables()  # first, so that no link takes their place
        for folder in [self.root, *self.packages]:
            if folder == self.root or self.chance(0.75):
                self.add_instructions(folder)
        for folder in dict.fromkeys([self.root, self.cwd, self.pick(self.packages), "home"]):
            self.add_tooling(folder, most=5 if folder == self.root else 2)
        self.add_surroundings()
        if self.root != self.checkout:
            self.add_main_checkout()
        steps = self.file_steps() + self.some(self.calls, 1, 3)
        self.dice.shuffle(steps)
        case = {"harness": self.harness, "about": f"Random tree {self.seed}.", "files": self.files}
        case |= {"git": [self.checkout], "cwd": self.cwd, "steps": steps}
        if self.prompts and self.chance(0.2):
            case["prompt"] = self.pick(self.prompts)
        return case | ({"unordered": True} if self.order_varies() else {})

    def order_varies(self):
        """Claude Code takes rules, and OpenCode a glob's matches, in the file system's order."""
        if self.harness == "claude":
            folders = [path.split("/rules/")[0] for path in self.files if "/rules/" in path]
            return len(set(folders)) < len(folders)
        configs = [text for path, text in self.files.items() if "opencode.json" in path]
        return self.harness == "opencode" and any("*" in text for text in configs)

    def new_name(self):
        """Names are unique: between two of one name, some harnesses pick by a race."""
        return f"{self.pick(NAMES)}-{next(self.numbers)}"

    def vendor(self):
        return self.pick([*HARNESSES, *[self.harness] * 4])

    def folder_of(self, vendor, folder):
        return f"{folder}/{(HOME_FOLDERS if folder == 'home' else PROJECT_FOLDERS)[vendor]}"

    def prose(self, path, most=4):
        paragraphs = [f"{text}\n\n%c" for text in self.some(PARAGRAPHS, 0, most)]
        text = self.pick(OPENINGS) + "\n\n".join(["%c", *paragraphs]) + self.pick(["\n", "\n", ""])
        if self.chance(0.06):
            text += "\n" + "- Keep functions short — and name them well.\n" * 400 + "%c\n"
        return re.sub("%p", lambda _: self.mention(path, most), text)

    def mention(self, path, most):
        """Write a document, and spell its path as the file at `path` would, rightly or not."""
        name = self.pick(DOCUMENTS)
        if self.is_free(target := f"{self.root}/{name}"):
            self.put(target, self.prose(target, most // 2))
        written = relative(target, path)
        return self.pick([written, written, written, f"./{written}", name])

    def add_instructions(self, folder):
        main, *others = self.pick([["AGENTS", "CLAUDE", "GEMINI"]] * 3 + [["CLAUDE", "AGENTS", "GEMINI"]])  # fmt: skip
        source = f"{folder}/{main}.md"
        self.put(source, self.prose(source))
        twins = [f"{name}.md" for name in others if self.chance(0.8)]
        for name in twins + [name for name in SIDE_FILES if self.chance(0.13)]:
            habit = self.habit if self.chance(0.6) else self.pick(["link", "import", "own"])
            self.add_twin(f"{folder}/{name}", source, habit)

    def add_twin(self, path, source, habit):
        written = relative(source, path)
        if habit == "link":
            self.link(path, source)
        elif habit == "copy" and self.is_free(path):
            self.files[path] = self.files[source]
        elif habit == "import":
            self.put(path, self.pick([f"@{written}\n", f"@./{written}", f"@{written}\n\n%c\n"]))
        elif habit == "pointer":
            self.put(path, f"See [the guide]({written}). %c\n")
        elif habit == "own":
            self.put(path, self.prose(path))

    def add_callables(self):
        """Skills and agents that are sound and in reach, so that no step is refused."""
        own = self.folder_of(self.harness, self.cwd if self.harness == "gemini" else self.root)
        place = own if self.chance(0.7) else self.folder_of(self.harness, "home")
        for _ in range(2):
            self.calls.append(f"skill:{self.add_skill(f'{place}/skills', sound=True)}")
        self.calls.append(f"agent:{self.add_agent(self.harness, own, sound=True)}")
        name = self.add_command(self.harness, own)
        if self.harness in ("claude", "gemini", "opencode"):
            self.prompts.append(f"/{name} now")
        elif self.harness == "codex":
            self.prompts.append(f"use ${self.calls[0].removeprefix('skill:')} please")

    def add_tooling(self, folder, most):
        for _ in range(self.dice.randint(0, most + 1)):
            self.add_rule(folder)
        for _ in range(self.dice.randint(0, most)):
            self.add_shared_skill(folder)
        for vendor in [self.vendor() for _ in range(most // 2)]:
            self.add_agent(vendor, self.folder_of(vendor, folder))
            self.add_command(vendor, self.folder_of(vendor, folder))
        for vendor in HARNESSES:
            if self.chance(0.6 if vendor == self.harness else 0.2):
                self.add_settings(vendor, folder)

    def scope(self, key):
        package = self.pick(self.packages).removeprefix(f"{self.root}/")
        globs = [glob.replace("%d", package) for glob in self.some(GLOBS, 1, 3)]
        lists = ["".join(form % glob for glob in globs) for form in ('\n  - "%s"', "\n- %s")]
        spaced = ", ".join(globs)
        lines = [json.dumps(globs), f'"{",".join(globs)}"', f"'{spaced}'", spaced]
        return f"{key}:" + self.pick([*lists, lists[0], *(f" {line}" for line in lines)])

    def description(self, sound=False):
        odd = not sound and self.chance(0.3)
        return "description: " + self.pick(ODD_DESCRIPTIONS if odd else SOUND_DESCRIPTIONS)

    def add_page(self, path, header, body="%c\n", plain=False):
        lines = "".join(f"{line}\n" for line in header if line)
        return self.put(path, f"---\n{lines}---\n\n{body}" if lines else body, plain)

    def add_rule(self, folder):
        place, suffix, key = self.pick(RULE_FORMS)
        name = self.pick(["", "", "lang/"]) + self.new_name()
        path = f"{folder}/{place}/{name}{suffix}"
        if self.chance(0.12):
            self.link(path, shared := f"{folder}/.ai/rules/{name}.md")
            path = shared
        header = [self.description() * self.chance(0.3), self.scope(key) * self.chance(0.85)]
        self.add_page(path, header, self.prose(path, 1) if self.chance(0.3) else "%c\n")

    def add_skill(self, place, sound=False):
        name = self.new_name()
        titles = [name] * 6 + [f'"{name}"', f"acme:{name}", name.title().replace("-", " "), ""]
        title = name if sound else self.pick(titles)
        keys = self.some(SOUND_SKILL_KEYS + ([] if sound else ODD_SKILL_KEYS), 0, 2)
        header = [title and f"name: {title}", self.description(sound), *keys]
        body = f"# Steps\n\n%c {self.pick(SKILL_ENDINGS)}\n"
        self.add_page(f"{place}/{name}/SKILL.md", header, body, plain=sound)
        for extra in self.some(["references/api.md", "references/api.md", "AGENTS.md"], 0, 1):
            self.put(f"{place}/{name}/{extra}", "%c\n")
        return name

    def add_shared_skill(self, folder):
        """A skill in one vendor's folder, which an installer may have linked into another's."""
        own = self.folder_of(self.vendor(), folder)
        place = self.pick([own, f"{folder}/.agents", f"{folder}/.claude", folder]) + "/skills"
        name = self.add_skill(place + self.pick(["", "", "", "", "/team"]))
        other = f"{self.folder_of(self.vendor(), folder)}/skills"
        if other != place and f"{place}/{name}/SKILL.md" in self.files and self.chance(0.5):
            part = self.pick(["", f"/{name}"])
            self.link(other + part, place + part)

    def add_agent(self, vendor, place, sound=False):
        name = self.new_name()
        if vendor == "codex":
            foreign = "" if sound else 'color = "blue"\n'
            extra = self.pick(["", 'sandbox_mode = "read-only"\n', foreign])
            text = f'name = "{name}"\ndescription = "%c"\n{extra}developer_instructions = "%c"\n'
            self.put(f"{place}/agents/{name}.toml", text)
            return name
        title = "mode: subagent" if vendor == "opencode" else f"name: {name}"
        header = [title * (sound or self.chance(0.85))]
        header.append(self.description(sound or vendor == "opencode"))
        suffix = self.pick([".agent.md", ".md"]) if vendor == "copilot" else ".md"
        header += self.some(AGENT_KEYS[vendor], 0, 2)
        self.add_page(f"{place}/agents/{name}{suffix}", header, plain=sound)
        return name

    def add_command(self, vendor, place):
        name = self.new_name()
        if vendor == "gemini":
            self.put(f"{place}/commands/{name}.toml", GEMINI_COMMAND)
            return name
        file = PROMPT_FILES.get(vendor, "commands/%s.md")
        body = "# %c\n\n%c " + self.pick(["$ARGUMENTS", "#$1", "@CONTRIBUTING.md", ""]) + "\n"
        self.add_page(f"{place}/{file % name}", [self.description(True) * self.chance(0.7)], body)
        return name

    def hooks(self, *events):
        event = self.pick(events)
        output = json.dumps({"hookSpecificOutput": {"hookEventName": event, "additionalContext": "%c"}})  # fmt: skip
        hook = {"type": "command", "command": self.pick(["echo %c", f"echo '{output}'"])}
        return {"hooks": {event: [{"hooks": [hook]}]}} if self.chance(0.3) else {}

    def add_settings(self, vendor, folder):
        place = self.folder_of(vendor, folder)
        if vendor == "codex":
            text = "".join(f"{line}\n" for line in self.some(CODEX_SETTINGS, 1, 3))
            self.put(f"{place}/config.toml", text.replace("%d", self.pick(["8192", "65536"])))
        elif vendor == "claude":
            excluded = self.some(["**/vendor/**", "**/apps/*/CLAUDE.md", "**/rules/lang/**"], 0, 1)
            settings = {"permissions": {"deny": ["Read(./.env)"]}, "claudeMdExcludes": excluded}
            settings |= self.hooks("SessionStart", "UserPromptSubmit", "PostToolUse")
            self.put(f"{place}/settings{self.pick(['', '', '.local'])}.json", json.dumps(settings))
        elif vendor == "gemini":
            names = self.pick(GEMINI_NAMES)
            current, obsolete = {"context": {"fileName": names}}, {"contextFileName": names}
            settings = current if self.chance(0.85) else obsolete
            settings |= self.hooks("SessionStart", "BeforeAgent", "AfterTool")
            self.put(f"{place}/settings.json", json.dumps(settings))
        elif vendor == "opencode":
            settings = {"instructions": self.some(OPENCODE_INSTRUCTIONS, 1, 3)}
            settings |= {"skills": {"paths": ["skills"]}} if self.chance(0.2) else {}
            file = f"{self.pick([folder, place])}/opencode.json{self.pick(['', 'c'])}"
            self.put(file, json.dumps(settings, indent=2))

    def add_surroundings(self):
        for name in self.some(PERSONAL, 0, 5):
            self.put(f"home/{name}", self.prose(f"home/{name}", 1))
        for name in self.some(["AGENTS.md", "CLAUDE.md", "GEMINI.md"], 0, 3):
            self.put(f"{self.root}/node_modules/lib/{name}", "%c\n")
            self.put(f"{self.root}/dist/{name}", "%c\n")
            self.put(posixpath.join(posixpath.dirname(self.checkout), name), "%c\n")
        ignored = self.some(["*.local.md", ".claude/", ".gemini/", ".agents/", "GEMINI.md"], 0, 2)
        self.put(f"{self.root}/.gitignore", "\n".join(["node_modules/", "dist", *ignored, ""]))

    def add_main_checkout(self):
        record = f"{self.checkout}/.git/worktrees/wt"
        self.put(f"{self.root}/.git", f"gitdir: {{box}}/{record}\n")
        self.put(f"{record}/gitdir", f"{{box}}/{self.root}/.git\n")
        self.put(f"{record}/commondir", "../..\n")
        self.put(f"{record}/HEAD", "ref: refs/heads/wt\n")
        self.add_instructions(self.checkout)
        self.add_tooling(self.checkout, most=2)

    def file_steps(self):
        folders = [self.root, *self.packages]
        if self.harness == "gemini":  # it refuses other folders, and ignored ones
            folders = [folder for folder in folders if is_within(folder, self.cwd)]
        else:
            folders.append(f"{self.root}/{self.pick(['node_modules/lib', 'dist'])}")
        steps = []
        for source in self.some(SOURCES, 2, 4):
            kind = self.pick(["read", "read", "read", "edit", "write"])
            if (self.harness, source) == ("gemini", "Dockerfile"):
                kind = "read"  # a change to a build file needs a person to confirm it
            path = f"{self.pick(folders)}/{source}"
            self.put(f"{path}.orig" if kind == "write" else path, "x = 1\n")
            steps.append(f"{kind}:{path}")
        return steps
