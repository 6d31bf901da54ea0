"""Lines that were plainly meant to bring a file that exists, and are no import."""

import re
from collections.abc import Collection, Iterator

from whyload import paths
from whyload.harnesses.claude import imports, markdown
from whyload.harnesses.claude.header import Page
from whyload.model import Cause, Fact
from whyload.regexes import regex
from whyload.runs.run import Run

_LINE = regex(r"^[ \t]*(?:[-*] )?@([^\n]{1,300}\.md[\"']?)[ \t\r]*$", re.MULTILINE)
_KEYWORD = regex(r"(?:import|include)?:? +")
_HOME = regex(r"^\$(?:HOME|\{HOME\})/")
_ANY_MENTION = regex(r"(?<!\S)@([\w./-]+\.md)\b")
# A subagent has these from its launch, whatever its own text says.
_AT_LAUNCH = regex(r"/(?:CLAUDE|AGENTS)\.md$|/\.claude/rules/")


def check_instructions(run: Run, path: str, page: Page, kept: str, real: Collection[str]) -> None:
    """`kept` is the text without its comments, and `real` the files that it does import."""
    if not (mentions := _placed(run, _LINE, path, page)):
        return
    folder = paths.parent(run.tree.resolve(path) or path)
    is_kept: dict[str, bool] = {}
    for written, at in mentions:
        keyword = _KEYWORD.match(written)
        meant = written[keyword.end() if keyword else 0 :].strip("\"'").replace("\\ ", " ")
        meant = _HOME.sub("~/", meant.replace("\\", "/"))
        target = imports.locate(run, folder, meant)
        if target in real or not run.tree.is_file(target):
            continue
        if written not in is_kept:
            is_kept[written] = f"@{written}" in kept
        if not is_kept[written]:
            continue
        proper = meant.replace(" ", "\\ ")
        if proper != written:
            flaw, fix = "that is not how an import is written", f"write @{proper}"
        elif (at.line or 0) - page.body_line in _import_lines(run, page):
            continue  # an import after all, whose own failure is told
        else:
            flaw = "it stands in a code block or in HTML"
            fix = "put it on an unindented line, outside any fence and between blank lines"
        reason = f"@{written} in {run.show(path)} loads nothing, since {flaw}"
        run.broken_import(at, target, reason, fix, markdown.SYNTAX)


def _import_lines(run: Run, page: Page) -> set[int]:
    key = markdown.mentions, page.body
    return run.tree.remember(key, lambda: {one.line for one in markdown.mentions(page.body)})


def check_agent(run: Run, path: str, page: Page, fact: Fact) -> None:
    for written, at in _placed(run, _LINE, path, page):
        options = (imports.locate(run, base, written) for base in (paths.parent(path), run.env.cwd))
        target = next(filter(run.tree.is_file, options), None)
        if target and not _AT_LAUNCH.search(target):
            reason = (
                f"@{written} in {run.show(path)} loads nothing, since subagents have no imports"
            )
            fix = "put the text in the subagent, or in a skill that its `skills` names"
            run.broken_import(at, target, reason, fix, fact)


def check_skill(run: Run, path: str, page: Page, fact: Fact) -> None:
    for written, at in _placed(run, _ANY_MENTION, path, page):
        beside, here = (paths.join(base, written) for base in (paths.parent(path), run.env.cwd))
        if run.tree.is_file(beside) and not run.tree.exists(here):
            reason = f"@{written} attaches nothing, since the path starts at the launch folder"
            fix = f"write @${{CLAUDE_SKILL_DIR}}/{written.removeprefix('./')}"
            run.broken_import(at, None, reason, fix, fact)


def _placed(run: Run, mention: re.Pattern[str], path: str, page: Page) -> list[tuple[str, Cause]]:
    """List the paths that a pattern finds in a body, each with its line."""

    def find() -> Iterator[tuple[str, Cause]]:
        line, position = page.body_line, 0
        for found in mention.finditer(page.body):
            line, position = line + page.body.count("\n", position, found.start()), found.start()
            yield found[1], Cause(path, line)

    return run.tree.remember((mention, path), lambda: list(find())) if "@" in page.body else []
