"""An agent's definition, and the strict schema of its frontmatter."""

import re
from collections.abc import Iterator
from typing import Any

from whyload.formats.settings import Table
from whyload.harnesses.gemini import header
from whyload.harnesses.gemini.facts import FACTS
from whyload.mechanisms.headers import Header, Page
from whyload.model import Cause, Code, Problem
from whyload.regexes import regex
from whyload.runs.naming import is_allowed_tools_key

SCHEMA = FACTS.observed(
    "frontmatter",
    "A subagent needs valid YAML with a lower-case `name` and a `description`. An unknown key, or "
    "`tools` that is not a list of Gemini's tool names, drops the agent.",
    "agent-frontmatter",
)

_TEXT_KEYS = ("display_name", "model")
_NUMBER_KEYS = ("temperature", "max_turns", "timeout_mins")
_KEYS = ("kind", "name", "description", "tools", "mcp_servers", *_TEXT_KEYS, *_NUMBER_KEYS)
_TOOLS = (
    *("glob", "grep_search", "search_file_content", "list_directory", "read_file"),
    *("read_many_files", "replace", "write_file", "run_shell_command", "write_todos"),
    *("google_web_search", "web_fetch", "activate_skill", "ask_user", "get_internal_docs"),
    *("enter_plan_mode", "exit_plan_mode", "invoke_agent", "update_topic", "complete_task"),
    *("read_mcp_resource", "list_mcp_resources", "tracker_create_task", "tracker_update_task"),
    *("tracker_get_task", "tracker_list_tasks", "tracker_add_dependency", "tracker_visualize"),
)
_OTHER_TOOL = regex(r"\*|discovered_tool_.*|mcp_(\*|[A-Za-z0-9.:-]+_(\*|(?!_+$)[\w.:-]+))")
_REMOTE_KEYS = {"agent_card_url", "agent_card_json"}

HEADER = Header(
    fact=SCHEMA, fences=header.FENCES, parse=header.parse, required=("name", "description")
)


def fault_of(path: str, page: Page) -> Problem | None:
    if page.header is None or page.error:
        return HEADER.fault(path, page)
    value = page.fields or header.parse(page.header).value
    entries = value if isinstance(value, list) else [value]
    if any(isinstance(entry, dict) and _REMOTE_KEYS & set(entry) for entry in entries):
        reason = (
            "it defines a remote subagent, which is listed only if its agent card can be loaded"
        )
        return Problem(Code.UNPREDICTABLE, reason, "check with /agents list in gemini")
    for key, reason, fix in _faults(page.fields):
        return Problem(Code.FRONTMATTER, reason, fix, (Cause(path, page.lines.get(key)),), SCHEMA)
    return None


def _faults(fields: Table) -> Iterator[tuple[str, str, str]]:
    """Yield each key that breaks the schema, with the reason and the fix."""
    for key in ("name", "description"):
        if not fields.get(key) or not isinstance(fields[key], str):
            yield key, f"its frontmatter has no `{key}` text, which is required", f"add a `{key}`"
    if not re.fullmatch(r"[a-z0-9_-]+", name := str(fields.get("name"))):
        fix = f"write name: {re.sub(r'[^a-z0-9_-]+', '-', name.lower())}"
        yield "name", "its name may hold only lower-case letters, digits, - and _", fix
    for key, value in fields.items():
        if key not in _KEYS:
            means_tools = is_allowed_tools_key(key) and "tools" not in fields
            fix = "rename it to `tools`" if means_tools else f"remove `{key}`"
            yield key, f"the unknown key `{key}` makes it drop the subagent", fix
        elif key == "tools":
            yield from ((key, reason, fix) for reason, fix in _tool_faults(value))
        elif not _fits(key, value):
            yield key, f"the value of `{key}` is not allowed", f"correct or remove `{key}`"


def _tool_faults(tools: Any) -> Iterator[tuple[str, str]]:
    if not isinstance(tools, list):
        yield "`tools` is not a YAML list", "write it as a list, such as [read_file, glob]"
        return
    for tool in tools:
        if tool not in _TOOLS and not _OTHER_TOOL.fullmatch(str(tool)):
            fix = "use its own tool names, such as read_file, grep_search and run_shell_command"
            yield f"`tools` lists {tool}, which is not one of its tools", fix


def _fits(key: str, value: Any) -> bool:
    if key in _TEXT_KEYS:
        return isinstance(value, str)
    if key in _NUMBER_KEYS:
        is_number = type(value) in (int, float)
        return is_number and (key == "temperature" or (value > 0 and value % 1 == 0))
    if key == "kind":
        return bool(value == "local")
    return key != "mcp_servers" or isinstance(value, dict)
