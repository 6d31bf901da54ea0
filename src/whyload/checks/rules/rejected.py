"""Report the files and settings that a harness finds, and then refuses or misreads."""

from collections.abc import Hashable, Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.dangling import dangling_folders
from whyload.checks.findings import Fault, Rule, Severity, fault_of
from whyload.checks.shadowing import severity_of_shadowing
from whyload.checks.stale.traced import with_history
from whyload.formats.frontmatter import comment_cut, key_line
from whyload.formats.settings import SETTINGS_SUFFIXES
from whyload.mechanisms.hook_system import GUARD_EVENTS
from whyload.model import Cause, Code, Decision, Kind, Part, Problem, Trace
from whyload.spec.harness import is_private_name
from whyload.tree import Link

_HOOK = '{{"hooks": {{"{}": [{{"hooks": [{{"type": "command", "command": "echo Test it"}}]}}]}}}}'
_SCRIPT_HOOK = _HOOK.format("SessionStart").replace("echo Test it", "bash brief.sh")

FRONTMATTER = Rule(
    id="frontmatter",
    severity=Severity.ERROR,
    summary="An agent rejects the frontmatter.",
    details="Each agent parses frontmatter in its own way. One may drop a skill or subagent, or "
    "lose its flags, over a colon, a byte order mark or a key that the others accept.",
    failing={".github/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy: tables\n---\n"},
    passing={".github/skills/tidy/SKILL.md": '---\nname: tidy\ndescription: "Tidy: tables"\n---\n'},
)
SHADOWED = Rule(
    id="shadowed",
    severity=Severity.ERROR,
    summary="Another file takes its place.",
    details="Reported only where text is lost: a copy, a link or an import that brings the same "
    "text is fine. A note where the file only points to the winner, or where the agent has its own "
    "skill of that name, or a whole guide of its own beside the one that the others read. Where "
    "the winner varies from run to run, the finding says so.",
    failing={"AGENTS.md": "Use tabs.\n", "CLAUDE.md": "Be brief.\n"},
    passing={"CLAUDE.md": "@AGENTS.md\nBe brief.\n"},
)
BROKEN_IMPORT = Rule(
    id="broken-import",
    severity=Severity.ERROR,
    summary="An import brings nothing.",
    details="The target is missing, too deep, out of bounds or of a type that the agent refuses, "
    "or punctuation has become part of the path. A note if the target is an always-on rule.",
    failing={"GEMINI.md": "See @flow.md: it has the steps.\n", "flow.md": "Test, then ship.\n"},
    passing={"GEMINI.md": "See @flow.md for the steps.\n"},
)
UNREADABLE = Rule(
    id="unreadable",
    severity=Severity.ERROR,
    summary="The agent cannot read the file.",
    details="A symlink dangles, loops or is one that the agent will not follow, or the file is "
    "UTF-16 or binary and arrives as noise. A warning where only accents are lost, and for a "
    "link that stands for a whole folder.",
    failing={"CLAUDE.md": Link("AGENT.md"), "AGENTS.md": "Use tabs.\n"},
    passing={"CLAUDE.md": Link("AGENTS.md")},
)
BAD_SETTINGS = Rule(
    id="bad-settings",
    severity=Severity.ERROR,
    summary="The agent ignores a settings file or an entry in it.",
    details="With it go the hooks, servers and switches that it defines.",
    failing={".claude/settings.json": '// ours\n{"hooks": {}}\n'},
    passing={".claude/settings.json": '{"hooks": {}}\n'},
)
CANNOT_START = Rule(
    id="cannot-start",
    severity=Severity.ERROR,
    summary="A configuration stops the agent from starting.",
    details="No request is sent, so nothing else loads either.",
    failing={".opencode/agents/review.md": "---\ndescription: Reviews\ntools: Read, Grep\n---\n"},
    passing={".opencode/agents/review.md": "---\ndescription: Reviews\n---\n"},
)
UNKNOWN_SETTING = Rule(
    id="unknown-setting",
    severity=Severity.WARNING,
    summary="A setting that bears on loading is misspelt, obsolete or in the wrong file.",
    details="The agent passes over it without a word.",
    failing={".gemini/settings.json": '{"contextFileName": "AGENTS.md"}\n'},
    passing={".gemini/settings.json": '{"context": {"fileName": "AGENTS.md"}}\n'},
)
HOOK_UNHEARD = Rule(
    id="hook-unheard",
    severity=Severity.WARNING,
    summary="A hook prints text that cannot reach the model.",
    details="Most events pass on only one JSON shape, and some nothing. Judged from the command "
    "line and its script: `check` runs no hook.",
    failing={".claude/settings.json": _HOOK.format("PostToolUse")},
    passing={".claude/settings.json": _HOOK.format("SessionStart")},
)
HOOK_FAILS = Rule(
    id="hook-fails",
    severity=Severity.ERROR,
    summary="A hook's command cannot run.",
    details="Its script is missing, is not executable, or has CRLF line endings or a byte order "
    "mark on which the shell trips. A computed path, a guarded one, a build's output and a "
    "program on PATH are not judged, unless git's history shows that the file or task is gone. It "
    "is an error if a guard's script is missing, which is a hook that runs before a tool, and "
    "otherwise a warning. `--fix` follows a rename.",
    failing={
        ".claude/settings.json": _SCRIPT_HOOK,
        "brief.sh": "set -eo pipefail\r\necho Test it\r\n",
    },
    passing={"brief.sh": "set -eo pipefail\necho Test it\n"},
)
SERVER_FAILS = Rule(
    id="server-fails",
    severity=Severity.WARNING,
    summary="An MCP server's command cannot be started.",
    details="Its script or its `cwd` is missing, its arguments are in one string with the program, "
    "or its path has a variable that this agent does not expand. A program on PATH, a build's "
    "output and a variable that may be set are not judged, unless git's history shows that the "
    "script or the package's task is gone. `--fix` follows a rename.",
    failing={".mcp.json": '{"mcpServers": {"db": {"command": "node", "args": ["db.js"]}}}\n'},
    passing={"db.js": "serve();\n"},
)
REPEATED_KEY = Rule(
    id="repeated-key",
    severity=Severity.WARNING,
    summary="A JSON object has one key twice, so the earlier value is lost.",
    details="A merge or a pasted snippet often leaves two `hooks` or `mcpServers`. A repeat of the "
    "same value is not reported.",
    failing={".claude/settings.json": '{"env": {"A": "1"},\n "env": {"B": "2"}}\n'},
    passing={".claude/settings.json": '{"env": {"A": "1", "B": "2"}}\n'},
)
HOOK_TWICE = Rule(
    id="hook-twice",
    severity=Severity.WARNING,
    summary="A hook runs twice for one event.",
    details="Codex and Copilot CLI run every copy of a hook. Claude Code and Gemini CLI run an "
    "identical command once, but not another spelling of it, or a plugin's copy.",
    failing={
        ".claude/settings.json": _SCRIPT_HOOK,
        ".claude/settings.local.json": _SCRIPT_HOOK.replace("brief", "./brief"),
        "brief.sh": "echo Test it\n",
    },
    passing={".claude/settings.local.json": _SCRIPT_HOOK},
)
UNSCOPED = Rule(
    id="unscoped",
    severity=Severity.WARNING,
    summary="A rule that was meant to be scoped is not.",
    details="It uses another vendor's key, or frontmatter that the agent cannot parse, so it "
    "loads in every session or in none. The same goes for a skill that another vendor's key was "
    "meant to hide.",
    failing={".claude/rules/ui.md": '---\nglobs: "**/*.tsx"\n---\nUse hooks.\n', "a.tsx": ""},
    passing={".claude/rules/ui.md": '---\npaths: "**/*.tsx"\n---\nUse hooks.\n'},
)
OVER_LIMIT = Rule(
    id="over-limit",
    severity=Severity.WARNING,
    summary="A file or folder is past one of whyload's own limits.",
    details="whyload cannot say what an agent does with it. The limits page lists them.",
    failing={".claude/rules/a.md": '---\npaths: "' + "{a,b}" * 12 + '"\n---\nUse tabs.\n', "a": ""},
    passing={".claude/rules/a.md": '---\npaths: "{a,b}"\n---\nUse tabs.\n'},
)
SWITCHED_OFF = Rule(
    id="switched-off",
    severity=Severity.WARNING,
    summary="A setting keeps the file from loading.",
    details="A note where the project's own settings do it, and a warning where personal settings "
    "or a lack of trust turn off the team's file.",
    failing={
        "CLAUDE.md": "Be brief.\n",
        ".claude/settings.json": '{"claudeMdExcludes": ["**/CLAUDE.md"]}\n',
    },
    passing={".claude/settings.json": None},
)

_RULE_OF_CODE = {
    Code.FRONTMATTER: FRONTMATTER,
    Code.SHADOWED: SHADOWED,
    Code.RACE: SHADOWED,
    Code.BROKEN_IMPORT: BROKEN_IMPORT,
    Code.STRIPPED: BROKEN_IMPORT,  # a mention that is taken for an import, and replaced
    Code.UNREADABLE: UNREADABLE,
    Code.LINK_REFUSED: UNREADABLE,
    Code.ENCODING: UNREADABLE,
    Code.BAD_CONFIG: BAD_SETTINGS,
    Code.FATAL_CONFIG: CANNOT_START,
    Code.UNKNOWN_KEY: UNKNOWN_SETTING,
    Code.HOOK_UNHEARD: HOOK_UNHEARD,
    Code.HOOK_FAILS: HOOK_FAILS,
    Code.HOOK_TWICE: HOOK_TWICE,
    Code.SERVER_FAILS: SERVER_FAILS,
    Code.REPEATED_KEY: REPEATED_KEY,
    Code.FOREIGN_KEY: UNSCOPED,
    Code.UNSCOPED: UNSCOPED,
    Code.OVER_LIMIT: OVER_LIMIT,
    Code.DISABLED: SWITCHED_OFF,
    Code.UNTRUSTED: SWITCHED_OFF,
}
RULES = tuple(dict.fromkeys(_RULE_OF_CODE.values()))
# The decision for these only echoes a notice, which has the place to look.
_TOLD_BY_NOTICE = (Code.FATAL_CONFIG, Code.HOOK_UNHEARD)


def find(audit: Audit) -> Iterator[Fault]:
    return with_history(audit, list(_as_traced(audit)), HOOK_FAILS, SERVER_FAILS)


def _as_traced(audit: Audit) -> Iterator[Fault]:
    for limit in audit.workspace.survey.limits:
        reason, fix = limit.problem.reason, limit.problem.fix
        yield Fault(
            rule=OVER_LIMIT,
            harness=None,
            path=limit.path,
            message=reason,
            fix=fix,
            causes=(Cause(limit.path),),
        )
    for trace in audit.traces:
        noticed = set()
        for notice in trace.notices:
            if notice.problem.code in _RULE_OF_CODE and audit.is_own(notice.path):
                noticed.add(notice.problem.reason)
                yield from _judge(
                    audit, trace.harness, Cause(notice.path, notice.line), notice.problem
                )
        for decision in (d.if_launched or d for d in trace.decisions):
            if _counts(audit, decision) and decision.reason not in noticed and decision.problem:
                yield from _judge(audit, trace.harness, Cause(decision.path), decision.problem)
        yield from _cut_descriptions(audit, trace)
        yield from dangling_folders(audit, trace, UNREADABLE)


def _cut_descriptions(audit: Audit, trace: Trace) -> Iterator[Fault]:
    """Find the listing entries that a YAML comment ends early. Not every harness parses YAML."""
    for load in trace.loads:
        if load.part is not Part.LISTING or not audit.is_own(load.path):
            continue
        header = audit.header(load.path)
        cut = comment_cut(header)
        if cut and cut.kept in load.text and cut.lost not in load.text:
            place = Cause(load.path, key_line(header, "description"))
            problem = Problem(Code.FRONTMATTER, cut.reason, cut.fix, (place,))
            yield from _judge(audit, trace.harness, place, problem)


def _counts(audit: Audit, decision: Decision) -> bool:
    is_echo = decision.via or decision.kind is Kind.RESOURCE or decision.code in _TOLD_BY_NOTICE
    return decision.code in _RULE_OF_CODE and not is_echo and audit.is_own(decision.path)


def _judge(audit: Audit, harness: str, place: Cause, problem: Problem) -> Iterator[Fault]:
    rule = _RULE_OF_CODE[problem.code]
    is_legible = problem.code is Code.ENCODING and harness in audit.readers(place.path)
    severity = Severity.WARNING if problem.code is Code.STRIPPED or is_legible else None
    if problem.code is Code.UNSCOPED and _is_borrowed_rule(audit, harness, place.path):
        severity = Severity.NOTE
    if rule is HOOK_FAILS and not (problem.missing and _is_of_guard(audit, place, problem)):
        severity = Severity.WARNING
    fault = fault_of(rule, harness, place, problem, severity)
    if rule is SHADOWED:
        if severity := severity_of_shadowing(audit, harness, place.path, problem):
            yield replace(fault, severity=severity, group=_contest(audit, place.path, problem))
    elif rule is HOOK_TWICE:  # each of the two copies has a notice
        yield replace(fault, group=frozenset(problem.causes))
    elif rule is SWITCHED_OFF:
        is_surprise = audit.is_in_project(place.path) and _is_one_persons_doing(audit, problem)
        yield fault if is_surprise else replace(fault, severity=Severity.NOTE)
    else:
        is_about_key = problem.code in (Code.FOREIGN_KEY, Code.UNKNOWN_KEY)
        # One habit is one cause, however many skills have it.
        is_habit = is_about_key and audit.kind_of(place.path) is Kind.SKILL
        group = (harness, problem.reason) if is_habit else None
        yield replace(fault, detail=_detail_of(audit, fault), group=group)


def _is_of_guard(audit: Audit, place: Cause, problem: Problem) -> bool:
    """One line may hold the hooks of several events, and the reason names its own."""
    guards = (hook for trace in audit.traces for hook in trace.hooks if hook.is_guard)
    events = [hook.event for hook in guards if hook.path == place.path]
    # The hooks in a skill's or a subagent's frontmatter are in no trace until it is called.
    events += GUARD_EVENTS if place.path.endswith(".md") else ()
    return any(f" {event} " in problem.reason for event in events)


def _detail_of(audit: Audit, fault: Fault) -> str:
    """Tell apart the faults of which one file can hold many. A line's text outlasts its number."""
    if fault.problem and fault.problem.missing:  # one line may name several scripts
        return audit.show(fault.problem.missing)
    of_entries = (HOOK_UNHEARD, HOOK_FAILS, SERVER_FAILS, REPEATED_KEY)
    if fault.rule not in (BROKEN_IMPORT, UNKNOWN_SETTING, BAD_SETTINGS, *of_entries):
        return ""
    return " ".join(audit.line(fault.path, fault.line).split()) if fault.line else ""


def _is_one_persons_doing(audit: Audit, problem: Problem) -> bool:
    blamed = {cause.path for cause in problem.causes}
    is_private = any(is_private_name(paths.name(path)) for path in blamed)
    return is_private or bool(audit.workspace.unshared(blamed))


def _contest(audit: Audit, path: str, problem: Problem) -> Hashable:
    """Give what the faults of one finding share, where that is not the file that wins."""
    if problem.code is Code.RACE:
        return frozenset([path, *(cause.path for cause in problem.causes)])
    if audit.kind_of(path) is Kind.PROMPT:  # a folder of commands that have all become skills
        return paths.parent(path)
    return path if path.endswith(SETTINGS_SUFFIXES) else None


def _is_borrowed_rule(audit: Audit, harness: str, path: str) -> bool:
    """A harness that has no scopes can do no better with another vendor's rule than load it."""
    return audit.kind_of(path) is Kind.RULE and not audit.harnesses[harness].rules
