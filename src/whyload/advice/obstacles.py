"""What rules a move out before anything is traced."""

import re

from whyload import paths
from whyload.advice.documents import holds_pointer
from whyload.advice.homes import Home
from whyload.advice.links import without_targets
from whyload.advice.managed import Managed
from whyload.advice.prose import is_prohibition
from whyload.advice.sections import Section, lines_of
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal
from whyload.formats import comparable
from whyload.formats.frontmatter import BOM
from whyload.formats.outline import prose_lines
from whyload.model import Kind
from whyload.packages.status import owners, where_to_change
from whyload.regexes import regex
from whyload.runs.naming import name_in
from whyload.wording import clip, series

# Skills and commands are templates: harnesses run these as shell commands, or fill them in.
_TEMPLATE = regex(r"(?<!\S)!`[^`]+`|```!|[!@]\{[^}\n]*\}|\$ARGUMENTS|\$\d+|\{\{args\}\}")
_BRACKETED = regex(r"\[([^][]+)\]")
_LINK_DEFINITION = regex(r" {0,3}\[([^\]]+)\]:[ \t]+<?([^\s>]+)")


def check_home(workspace: Workspace, section: Section, home: Home, name: str) -> None:
    if re.search(r"(?m)\A(?:#.*\n)?Use the `[\w-]+` skill\.\s*\Z", section.text.lstrip(BOM)):
        raise Refusal("the section is only a pointer to a skill", "it has been moved already")
    if home is Home.DOCUMENT and holds_pointer(section.text) and section.text.count("\n") < 5:
        raise Refusal("the section is only a pointer to a document", "it has been moved already")
    if home in (Home.SKILL, Home.PROMPT, Home.AGENT) and is_prohibition(section.text):
        reason = f"the section forbids something, and a {home} may never be loaded"
        raise Refusal(reason, "split the prohibition off under a heading of its own first")
    if home in (Home.SKILL, Home.PROMPT) and (found := _TEMPLATE.search(section.text)):
        reason = f"a {home} would run or replace {clip(found[0], 40)}, which is plain text now"
        raise Refusal(reason, "reword that line first, or choose another home")
    for other in workspace.survey.candidates if home is Home.SKILL else ():
        is_namesake = other.kind is Kind.SKILL and not other.aside and name_in(other.path) == name
        if is_namesake and not _holds_only(workspace, other.path, section):
            shown = workspace.env.display(other.path)
            raise Refusal(f"{shown} exists already", "choose another name with --name")


def _holds_only(workspace: Workspace, skill: str, section: Section) -> bool:
    """Whether the skill is this section, as it is once a move has been interrupted."""
    body = comparable.body_lines_of(without_targets(workspace.tree.text(skill) or ""))
    return body.keys() == comparable.lines_of(without_targets(section.text)).keys()


def check_source(workspace: Workspace, section: Section, home: Home) -> None:
    """Refuse to move text that a tool wrote, since its next run would restore it or fail."""
    shown = workspace.env.display(section.path)
    if owner := owners(workspace).get(section.path):
        raise Refusal(f"{shown} is an installed file", where_to_change(owner))
    if overlaps_block(workspace, section):
        hint = "change the source that the block is written from"
        raise Refusal(f"that part of {shown} holds text of a managed block", hint)
    if home is not Home.DELETE and workspace.unshared([section.path]):
        raise Refusal(f"{shown} is personal, and its new home would be shared", "move it by hand")
    if labels := _parted_links(workspace, section):
        reason = f"it would part {series(f'[{label}]' for label in labels)} from its definition"
        raise Refusal(reason, "put each link's definition in the section that uses it first")


def check_scope(
    workspace: Workspace, section: Section, globs: tuple[str, ...], meant: list[str]
) -> None:
    """`meant` are files that the globs cover."""
    if not meant:
        has_class = any("[" in glob for glob in globs)
        hint = (
            "brackets are a character class: write ? for each"
            if has_class
            else "correct the pattern"
        )
        raise Refusal(f"no file matches {series(globs, 'or')}", hint)
    found = workspace.classifier.classify(section.path, workspace.env.root)
    owner = (found and found.owner) or workspace.env.root
    is_anchored = not any(glob.startswith("**") for glob in globs)
    if is_anchored and not any(paths.is_within(file, owner) for file in meant):
        folder = workspace.env.display(owner)
        reason = f"the text is for {folder}/, and {series(globs, 'or')} matches nothing there"
        raise Refusal(reason, f"a glob starts at the project root, as in {folder}/{globs[0]}")


def overlaps_block(workspace: Workspace, section: Section) -> bool:
    blocks = Managed.blocks_in(workspace.tree.text(section.path) or "")
    return blocks.touches(section.start, section.end)


def _parted_links(workspace: Workspace, section: Section) -> list[str]:
    """Find the reference-style links whose use and definition the move would separate."""
    lines = lines_of(workspace.tree.text(section.path) or "")
    rest = "".join([*lines[: section.start - 1], *lines[section.end :]])
    return [*_used_in(rest, section.text), *_used_in(section.text, rest)]


def _used_in(text: str, defining: str) -> list[str]:
    """List the labels that `text` uses and only `defining` defines."""
    used = set(_BRACKETED.findall(text.casefold())).difference(_labels(text))
    return [label for label in _labels(defining) if label in used]


def _labels(text: str) -> list[str]:
    found = (_LINK_DEFINITION.match(line) for _, line in prose_lines(text))
    return [definition[1].casefold() for definition in found if definition]
