"""Find the files that look like context, and bring none."""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.examples import skill
from whyload.engine.survey import aside_of
from whyload.formats.frontmatter import BOM, split
from whyload.formats.outline import marked_blocks
from whyload.model import TEXT_KINDS, Cause, Code, Kind, Status

# The plugin format that several harnesses share.
_MANIFEST_FOLDER = ".claude-plugin"
_MANIFESTS = ("plugin.json", "marketplace.json")
_ENDING_OF_PART = {
    "skills": "/SKILL.md",
    "commands": ".md",
    "agents": ".md",
    "hooks": "/hooks.json",
}

SENDS_NOTHING = Rule(
    id="sends-nothing",
    severity=Severity.WARNING,
    summary="All of an instruction or rule file is stripped.",
    details="It holds only comments or frontmatter, and the agent removes those. A blank file is "
    "not reported.",
    failing={"CLAUDE.md": "<!-- Use tabs. -->\n"},
    passing={"CLAUDE.md": "Use tabs.\n"},
)
MANUAL_RULE = Rule(
    id="manual-rule",
    severity=Severity.WARNING,
    summary="A rule has no frontmatter, so it loads only when the user mentions it.",
    details="A rule whose frontmatter leaves it manual is taken to be meant so.",
    failing={".cursor/rules/style.mdc": "Use tabs.\n"},
    passing={".cursor/rules/style.mdc": "---\nalwaysApply: true\n---\nUse tabs.\n"},
)
PLUGIN_LAYOUT = Rule(
    id="plugin-layout",
    severity=Severity.ERROR,
    summary="A plugin's skills, commands, subagents or hooks are inside its manifest's folder.",
    details=f"They belong beside `{_MANIFEST_FOLDER}/`. Inside it they are found only if the "
    "manifest gives their path, so the plugin installs without them.",
    failing={
        f"{_MANIFEST_FOLDER}/plugin.json": '{"name": "tables"}\n',
        f"{_MANIFEST_FOLDER}/skills/tidy/SKILL.md": skill(),
    },
    passing={f"{_MANIFEST_FOLDER}/skills/tidy/SKILL.md": None, "skills/tidy/SKILL.md": skill()},
)
RULES = (SENDS_NOTHING, MANUAL_RULE, PLUGIN_LAYOUT)


def find(audit: Audit) -> Iterator[Fault]:
    yield from _stripped_files(audit)
    yield from _manual_rules(audit)
    for folder in audit.workspace.survey.folders:
        is_plugin = paths.name(folder) == _MANIFEST_FOLDER
        if is_plugin and not aside_of(audit.tree, audit.env, paths.parent(folder)):
            for part in _ENDING_OF_PART:
                yield from _hidden_part(audit, folder, part)


def is_plugin_part(audit: Audit, path: str) -> bool:
    """Say whether a file lies at a plugin's root, and so loads where that is installed."""
    return audit.tree.is_folder(paths.child(paths.parent(path), _MANIFEST_FOLDER))


def _stripped_files(audit: Audit) -> Iterator[Fault]:
    for harness, decision in audit.decisions():
        is_empty = decision.code is Code.EMPTY and decision.kind in TEXT_KINDS
        if is_empty and _has_own_text(audit.text(decision.path)):
            yield Fault(
                rule=SENDS_NOTHING,
                harness=harness,
                path=decision.path,
                message=f"nothing of it is sent: {decision.reason}",
                fix="put what the model should get outside comments and frontmatter, or delete it",
                causes=(Cause(decision.path),),
            )


def _has_own_text(text: str) -> bool:
    """The markers of a tool's block are nobody's message to the model."""
    parts, position = [], 0
    for block in marked_blocks(text):
        parts += [text[position : block.start], block.text]
        position = block.end
    return bool("".join([*parts, text[position:]]).removeprefix(BOM).strip())


def _manual_rules(audit: Audit) -> Iterator[Fault]:
    told = {(harness, notice.path) for harness, notice in audit.notices(Code.FRONTMATTER)}
    for harness, decision in audit.decisions():
        path = decision.path
        is_manual = decision.kind is Kind.RULE and decision.status is Status.MANUAL
        if is_manual and (harness, path) not in told and _is_bare(audit, path):
            yield Fault(
                rule=MANUAL_RULE,
                harness=harness,
                path=path,
                message=f"it has no frontmatter, and {decision.reason}",
                fix="start it with a --- block that says when it applies",
                group=paths.parent(path),
            )


def _is_bare(audit: Audit, path: str) -> bool:
    """Say whether the file has text and no frontmatter."""
    has_header = split(audit.text(path).removeprefix(BOM)).header is not None
    return not has_header and bool(audit.statements(path))


def _hidden_part(audit: Audit, folder: str, part: str) -> Iterator[Fault]:
    inside, beside = paths.child(folder, part), paths.child(paths.parent(folder), part)
    if not audit.tree.is_folder(inside) or _is_named(audit, folder, part):
        return
    linked = {audit.real(path) for path in audit.tree.walk(beside)}
    for path in audit.tree.walk(inside, order=str):
        is_found = audit.real(path) in linked or audit.readers(path)
        if path.endswith(_ENDING_OF_PART[part]) and not is_found:
            yield Fault(
                rule=PLUGIN_LAYOUT,
                harness=None,
                path=path,
                message=f"a plugin's {part} are looked for beside {_MANIFEST_FOLDER}/, not in it",
                fix=f"move {audit.show(inside)}/ to {audit.show(beside)}/",
                causes=(Cause(path),),
                group=inside,
            )


def _is_named(audit: Audit, folder: str, part: str) -> bool:
    """Say whether a manifest here or above names the part, or the folder as a plugin's root."""
    mention = re.compile(rf'{re.escape(_MANIFEST_FOLDER)}(?:/{part}\b|/?")')
    return any(
        mention.search(audit.text(paths.child(above, f"{_MANIFEST_FOLDER}/{name}")))
        for above in paths.upward(paths.parent(folder), audit.env.root)
        for name in _MANIFESTS
    )
