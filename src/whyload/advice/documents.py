"""The plain document that takes a section, and the pointer that stays in its place."""

import re

from whyload import paths
from whyload.advice.links import link_to
from whyload.advice.sections import Section, headings_of, joins_neighbours, lines_of
from whyload.engine.workspace import Workspace
from whyload.formats.frontmatter import BOM
from whyload.regexes import regex

_USUAL_FOLDER, _SECOND_FOLDER = "docs/agents", "agent-docs"
# With one of these, docs/ is a website, and a new page there would be published.
_SITE_SIGNS = (
    *("mkdocs.yml", "mkdocs.yaml", "book.toml", ".readthedocs.yaml", "docusaurus.config.js"),
    *("docs/index.html", "docs/conf.py", "docs/_config.yml", "docs/package.json", "docs/CNAME"),
    *("docs/docs.json", "docs/mint.json", "docs/.vitepress", "docs/mkdocs.yml", "docs/book.toml"),
)
_POINTER = regex(
    r"(?m)^(?:Use the `[\w-]+` skill\.\s*$|(?:Read|See) \[[^\]\n]+\]\([^)\n]+\.md\)"
    r"(?: when you need | when a task involves | when something fails | before \w+ing\b))"
)


def document_path(workspace: Workspace, name: str) -> str:
    tree, root = workspace.tree, workspace.env.root

    def choose() -> str:
        usual, docs = paths.join(root, _USUAL_FOLDER), paths.child(root, "docs")
        is_site = any(tree.entry(paths.join(root, sign)) for sign in _SITE_SIGNS)
        is_taken = any(tree.entry(path) and not tree.is_folder(path) for path in (docs, usual))
        is_unfit = (is_site and not tree.entry(usual)) or is_taken
        is_unfit = is_unfit or bool(workspace.unshared([paths.child(usual, "page.md")]))
        return paths.child(root, _SECOND_FOLDER) if is_unfit else usual

    return paths.child(tree.remember(("document folder", root), choose), f"{name}.md")


def is_special(workspace: Workspace, path: str) -> bool:
    """Whether a harness would take the file for its own, as macOS takes agents.md for AGENTS.md."""
    shouted = paths.child(paths.parent(path), f"{paths.stem(path).upper()}.md")
    return workspace.classifier.classify(shouted, workspace.env.root) is not None


def pointer_line(description: str, document: str, source: str, root: str) -> str:
    """Write the sentence that links to the document, labelled with its path from the root."""
    link = f"[{paths.relative(document, root)}]({link_to(document, source)})"
    if description.startswith("Read it "):
        return description.replace("it", link, 1)
    if re.match(r"(?:when|whenever|before|after|if|for)\b", description, re.IGNORECASE):
        return f"Read {link} {description[0].lower()}{description[1:].rstrip('.')}."
    return f"See {link}. {description}"


def holds_pointer(text: str) -> bool:
    """Say whether `text` has a line that an earlier move left."""
    return bool(_POINTER.search(text))


def document_lines(section: Section) -> list[tuple[int | None, str]]:
    """Make the section a page with one title. Each line has its number in the old file."""
    lines = lines_of(section.text.removeprefix(BOM).rstrip() + "\n")
    headings = headings_of("".join(lines))
    needs_title = joins_neighbours(section)
    shift = 1 + needs_title - section.level if section.level else 0
    for number, level, _ in headings:
        marks = "#" * min(6, max(1, level + shift))
        lines[number - 1] = re.sub(r"^ {0,3}#+", marks, lines[number - 1])
    title = [f"# {section.title}\n", "\n"] if needs_title else []
    return [*((None, line) for line in title), *enumerate(lines, section.start)]
