"""The commands' names, and the help that lists them. It imports no command, nor click."""

import shutil
import textwrap

from whyload import __version__

DEFAULT_COMMAND = "show"
COMMANDS = {
    "show": "What each agent loads here, and at what cost (the default).",
    "trace": "What arrives, in order, step by step.",
    "why": "Why a file, skill or sentence does or does not arrive.",
    "report": "All of that as one HTML page.",
    "measure": "Start the MCP servers once, and store their sizes.",
    "history": "How each agent's cost has grown, and in which commits.",
    "fleet": "Many checkouts, ranked by cost and faults.",
    "check": "Find context that never loads, loads twice or is cut.",
    "rule": "Explain a rule of check, or list them all.",
    "diff": "What a change does to each agent's context.",
    "action": "Check and diff in a GitHub workflow, and comment.",
    "advise": "Propose a cheaper home for always-on text.",
    "move": "Carry a proposal out, for every agent in use.",
    "sync": "Make the project's own files reach every agent, from one copy.",
    "install": "Install context packages, so that each rule arrives once.",
    "remove": "Remove a package and its files.",
    "update": "Move packages to newer versions.",
    "tree": "The installed packages, who needs one, or who owns a file.",
    "import": "Turn one agent's files into .apm/ sources for all.",
    "pack": "Check a package for leaks and cost, and archive it.",
    "route": "Which skill a task calls for.",
    "hook": "Point a prompt to that skill, as a harness's hook.",
    "serve": "Serve skills over MCP.",
    "init": "Tell agents how to pick skills, and wire the hook or server in.",
    "probe": "Run the real agent against a scripted model, and compare.",
    "replay": "What arrived in a real session, from its transcript.",
    "canary": "Mark context files, and find the marks in any log.",
}
ALIASES = {"uninstall": "remove", "compile": "install"}  # APM's names
HELP_OPTIONS = ("-h", "--help")
VERSION = f"whyload {__version__}"
_SUMMARY = "See what your coding agents load, when, at what cost, and why not."
_OPTIONS = {"--version": "Show the version and exit.", "-h, --help": "Show this message and exit."}


def overview() -> str:
    width = max(min(shutil.get_terminal_size().columns, 80) - 2, 30)
    lines = [_entry("Usage: ", "whyload [OPTIONS] COMMAND [ARGS]...", width), ""]
    lines.append(_entry("  ", _SUMMARY, width))
    for title, entries in (("Options", _OPTIONS), ("Commands", COMMANDS)):
        column = max(map(len, entries))
        lines += ["", f"{title}:"]
        lines += [_entry(f"  {name:{column}}  ", text, width) for name, text in entries.items()]
    return "\n".join(lines)


def _entry(label: str, text: str, width: int) -> str:
    return textwrap.fill(text, width, initial_indent=label, subsequent_indent=" " * len(label))
