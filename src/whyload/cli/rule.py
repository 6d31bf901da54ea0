"""whyload rule"""

import click

from whyload.checks.findings import Rule
from whyload.checks.policy import rule_named
from whyload.checks.rules import RULES
from whyload.cli.completion import complete_rule
from whyload.cli.grouping import json_option
from whyload.cli.screen import Screen, Styled, print_json
from whyload.explain.documents import Json, document
from whyload.tree import Link
from whyload.wording import clip, plural

_MOST_LINES, _LONGEST_LINE = 12, 200

_Content = str | bytes | Link | None


@click.command("rule")
@click.argument("name", required=False, shell_complete=complete_rule)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """Explain a rule of `check`, with a project that fails it. With no NAME, list the rules."""
    rules = list(RULES.values()) if name is None else [rule_named(name)]
    if as_json:
        print_json(document(rules=list(map(_as_json, rules))))
        return
    with Screen() as screen:
        if name is None:
            screen.table([[rule.id, Styled(rule.severity, "dim"), rule.summary] for rule in rules])
        else:
            _draw(screen, rules[0])


def _draw(screen: Screen, rule: Rule) -> None:
    screen.heading(f"{rule.id} ({rule.severity})")
    screen.paragraph(f"{rule.summary} {rule.details}")
    examples = {"This project fails it": rule.failing, "These changes make it pass": rule.passing}
    for title, files in examples.items():
        screen.heading(f"{title}:")
        for path, content in files.items():
            _draw_file(screen, path, content)
    screen.gap()
    screen.paragraph("To accept one finding in Markdown, put this on or above its line:")
    screen.verbatim(f"<!-- whyload: ignore {rule.id} -- the reason -->", "  ")
    screen.paragraph("For any file, JSON included, add an [[exception]] to whyload.toml.")


def _draw_file(screen: Screen, path: str, content: _Content) -> None:
    if isinstance(content, Link):
        screen.verbatim(f"{path} is a symlink to {content.target}", "  ")
    elif not content:
        screen.verbatim(f"{path} is {'deleted' if content is None else 'empty'}", "  ")
    else:
        screen.verbatim(path, "  ")
        lines = _as_text(content).replace("\ufeff", "\\ufeff").removesuffix("\n").split("\n")
        shown = lines if len(lines) <= _MOST_LINES else lines[:3]
        for line in shown:
            screen.verbatim(line if len(line) <= _LONGEST_LINE else clip(line, 60), "  | ")
        if left := len(lines) - len(shown):
            screen.paragraph(Styled(f"and {plural(left, 'more line')}", "dim"), indent=4)


def _as_text(content: str | bytes) -> str:
    return content if isinstance(content, str) else content.decode("ascii", "backslashreplace")


def _as_json(rule: Rule) -> Json:
    def of_file(content: _Content) -> Json | str | None:
        if isinstance(content, Link):
            return {"link": content.target}
        return None if content is None else _as_text(content)

    return {
        "id": rule.id,
        "severity": rule.severity,
        "summary": rule.summary,
        "details": rule.details,
        "failing": {path: of_file(content) for path, content in rule.failing.items()},
        "passing": {path: of_file(content) for path, content in rule.passing.items()},
    }
