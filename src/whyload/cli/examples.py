"""The examples at the end of each command's help."""

EXAMPLES = {
    "show": ["--all", "--price 3 --turns 50"],
    "why": ["AGENTS.md", '"never edit generated files" --file src/app.py'],
    "trace": ["src/app.py --harness claude", "--step skill:release --text"],
    "report": ["-o context.html"],
    "measure": ["", "github --dry-run"],
    "history": ["--since 6m"],
    "fleet": ["~/src/acme -o fleet.html"],
    "check": ["--fix", "--base origin/main", ".claude --ignore loads-twice"],
    "rule": ["shadowed"],
    "diff": ["origin/main --merge-base"],
    "action": ["--comment false"],
    "sync": ["--harness claude,codex,gemini --dry-run"],
    "advise": ["AGENTS.md"],
    "move": ["api-reference --dry-run", '"AGENTS.md#Testing" --glob "tests/**"'],
    "install": ["anthropics/skills --skill pdf", "document-skills@anthropics/skills", "--frozen"],
    "remove": ["anthropics/skills"],
    "update": ["--dry-run"],
    "list": ["", "anthropics/skills"],
    "tree": [".claude/skills/pdf/SKILL.md"],
    "import": ["claude --dry-run"],
    "pack": ["--strict"],
    "route": ['"add a column to the orders table"'],
    "hook": ["--harness claude"],
    "serve": ["-C ~/src/shop"],
    "init": ["--hook --dry-run"],
    "probe": ["src/app.py --harness codex"],
    "replay": ["--list", "--all --since 30d --price 3", "--all-projects", "--all team-runs/"],
    "canary": ["plant --dry-run"],
}


def examples_of(command: str) -> str:
    """Click keeps the lines of a paragraph that starts with a backspace."""
    lines = (f"  whyload {command} {arguments}".rstrip() for arguments in EXAMPLES[command])
    return "\n".join(["\b", "Examples:", *lines])
