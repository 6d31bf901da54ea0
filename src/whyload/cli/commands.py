"""The commands' names, and the help that lists them. It imports no command, nor click."""

import shutil
import textwrap

from whyload import __version__

DEFAULT_COMMAND = "show"
JOBS = {
    "Understand what loads": {
        "show": "Show what each agent loads here, and its cost (the default).",
        "why": "Say why a file, skill or sentence loads, or does not.",
        "trace": "List what reaches the model, in order, step by step.",
        "report": "Write all of that as one HTML page.",
        "measure": "Start the MCP servers once, and store their sizes.",
        "history": "Chart each agent's cost over the commits.",
        "fleet": "Rank many checkouts by cost and faults.",
    },
    "Guard and improve it": {
        "check": "Find context that never loads, loads twice or is cut.",
        "rule": "Explain a rule of check, or list them all.",
        "diff": "Show what a change does to each agent's context.",
        "action": "Run check and diff on a pull request, and comment.",
        "sync": "Make the project's own files reach every agent, from one copy.",
        "advise": "Propose a cheaper home for always-on text.",
        "move": "Carry proposals out, for every agent in use.",
    },
    "Install packages": {
        "install": "Install context packages, so that each rule arrives once.",
        "remove": "Remove a package and its files.",
        "update": "Move packages to newer versions.",
        "list": "The installed skills, or what a source offers.",
        "tree": "List the installed packages, or say who owns a file.",
        "import": "Turn one agent's files into .apm/ sources for all.",
        "pack": "Check a package for leaks and cost, and archive it.",
    },
    "Serve skills on demand": {
        "route": "Say which skill a task calls for.",
        "hook": "Point a prompt to that skill, as an agent's hook.",
        "serve": "Serve skills over MCP.",
        "init": "Tell agents how to pick skills, and wire the hook or server in.",
    },
    "Compare with the real agents": {
        "probe": "Run the real agent against a scripted model, and compare.",
        "replay": "Show what real sessions loaded and used, from transcripts.",
        "canary": "Mark context files, and find the marks in any log.",
    },
}
COMMANDS = {name: summary for job in JOBS.values() for name, summary in job.items()}
# APM's names, and those of `npx skills`.
ALIASES = {
    "uninstall": "remove",
    "compile": "install",
    "add": "install",
    "rm": "remove",
    "ls": "list",
}
HELP_OPTIONS = ("-h", "--help")
VERSION = f"whyload {__version__}"
_SUMMARY = "See what your coding agents load, when, at what cost, and why not."
_FIRST_STEPS = {
    "whyload": "What do the agents load here?",
    "whyload why AGENTS.md": "Does this file reach each of them?",
    "whyload check --fix": "Find the faults, and mend the safe ones.",
    "whyload sync --harness codex": "Give Codex what the other agents get.",
    "whyload COMMAND --help": "See one command's options and examples.",
}
_OPTIONS = {"--version": "Show the version and exit.", "-h, --help": "Show this message and exit."}


def overview() -> str:
    width = max(min(shutil.get_terminal_size().columns, 80) - 2, 30)
    lines = [_entry("Usage: ", "whyload [OPTIONS] COMMAND [ARGS]...", width), ""]
    lines.append(_entry("  ", _SUMMARY, width))
    for title, entries in {**JOBS, "Examples": _FIRST_STEPS, "Options": _OPTIONS}.items():
        column = max(map(len, COMMANDS if title in JOBS else entries))
        lines += ["", f"{title}:"]
        lines += [_entry(f"  {name:{column}}  ", text, width) for name, text in entries.items()]
    return "\n".join(lines)


def _entry(label: str, text: str, width: int) -> str:
    return textwrap.fill(text, width, initial_indent=label, subsequent_indent=" " * len(label))
