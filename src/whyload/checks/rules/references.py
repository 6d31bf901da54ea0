"""Find the text that names a file, a task, a skill or a subagent which is not there."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.findings import Fault, Rule, Severity
from whyload.checks.rules.examples import skill
from whyload.checks.stale.faults import edit_of, faults_for
from whyload.checks.stale.judge import stale_among
from whyload.checks.stale.mentions import Mention, mentions_in
from whyload.checks.stale.sieve import doubtful_sources
from whyload.formats.references import SKILL_ANCHORS, Form
from whyload.formats.stances import Stance
from whyload.model import Cause, Code
from whyload.regexes import regex

_RELATIVE_FILE = regex(r"(?![/~])[\w./%@ -]+\.\w{1,8}")
_PLACEHOLDER = regex(r"(?i)(?:example|sample|dummy|my[_-]?script)\.|(?:foo|your|xxx+)[._-]")
_BUNDLED_PATH = regex(r"(?:\./)?(references|scripts|assets)/[\w./-]+\.\w+")
_RUNS = regex(r"\b(?:python3?|node|bash|sh|uv run) $")
# A path in such a line is an illustration, or belongs to some other skill.
_OF_ANOTHER = regex(
    r"(?i)example|/filename\.|e\.g\.|such as|\bwould\b|\b(its|their|each|every)\b|'s `"
)
_EXAMPLES_OF_A_LESSON = 3

STALE_REFERENCE = Rule(
    id="stale-reference",
    severity=Severity.WARNING,
    summary="A text names a file, script, target, skill or subagent that is gone.",
    details="The model is told something false whenever the text loads. Git's history is the "
    "evidence: the thing was there, and was deleted or renamed. A link that leads nowhere and a "
    "path in the wrong letter case need no history. What never existed, what git ignores, and what "
    "the text calls removed, optional or generated is not reported. `--fix` follows a rename.",
    failing={"CLAUDE.md": "See [the guide](docs/guide.md).\n"},
    passing={"CLAUDE.md": "See @docs/guide.md\n", "docs/guide.md": "Use tabs.\n"},
)
SKILL_REFERENCE = Rule(
    id="skill-reference",
    severity=Severity.WARNING,
    summary="A skill refers to a file that is not there.",
    details="The model is told to resolve a skill's paths from the SKILL.md's own folder. A link "
    "that works only from the project root is a note, as is a quoted path that a neighbouring "
    "skill bundles.",
    failing={
        ".claude/skills/tidy/SKILL.md": skill(body="Follow [the steps](references/steps.md).")
    },
    passing={".claude/skills/tidy/references/steps.md": "Sort them.\n"},
)
RULES = (STALE_REFERENCE, SKILL_REFERENCE)


def find(audit: Audit) -> Iterator[Fault]:
    imports = {(audit.real(one.path), one.line) for _, one in audit.notices(Code.BROKEN_IMPORT)}
    mentions = [one for source in doubtful_sources(audit) for one in mentions_in(audit, source)]
    mentions = [one for one in mentions if not _is_among(audit, one, imports)]
    mentions = [one for one in mentions if not _works_through_link(audit, one)]
    found = stale_among(audit, mentions)
    yield from (fault for _, fault in faults_for(audit, STALE_REFERENCE, found))
    told = {stale.mention for stale in found}
    dead = {stale.subject for stale in found}
    of_skills = [one for one in mentions if one.source.is_skill and one not in told]
    for mention in _without_lessons(audit, of_skills):
        place = paths.join(mention.source.bases[0], mention.reference.target)
        edit = edit_of(place) if place in dead else None
        yield from (replace(one, edit=edit or one.edit) for one in _of_skill(audit, mention))


def _is_among(audit: Audit, mention: Mention, imports: set[tuple[str, int | None]]) -> bool:
    """A broken import has a rule of its own."""
    path, reference = mention.source.path, mention.reference
    if (path, reference.line) not in imports:
        return False
    return audit.line(path, reference.line)[: reference.start].endswith("@")


def _works_through_link(audit: Audit, mention: Mention) -> bool:
    """A path that climbs may start from the symlink by which an agent finds the text."""
    target, readers = mention.reference.target, audit.readers(mention.source.path)
    links = {one.path for one in readers.values()} - {mention.source.path}
    places = (paths.join(paths.parent(link), target) for link in links)
    return (
        mention.source.is_skill and target.startswith("../") and any(map(audit.tree.exists, places))
    )


def _without_lessons(audit: Audit, mentions: list[Mention]) -> Iterator[Mention]:
    """A skill that makes up bundled files as examples teaches how to write skills."""
    made_up = {
        (one.source.path, one.reference.target)
        for one in mentions
        if one.reference.stance is Stance.EXAMPLE and _BUNDLED_PATH.fullmatch(one.reference.target)
        if not audit.tree.exists(paths.join(one.source.bases[0], one.reference.target))
    }
    counts = Counter(path for path, _ in made_up)
    for one in mentions:
        if one.reference.form is Form.LINK or counts[one.source.path] < _EXAMPLES_OF_A_LESSON:
            yield one


def _of_skill(audit: Audit, mention: Mention) -> Iterator[Fault]:
    """A skill's links and bundled files are to be found from its own folder."""
    reference, path, tree = mention.reference, mention.source.path, audit.tree
    place, folder, target = Cause(path, reference.line), paths.parent(path), reference.target
    if reference.form is Form.LINK:
        is_file = _RELATIVE_FILE.fullmatch(target) and "..." not in target
        if is_file and not tree.exists(paths.join(folder, target)):
            yield _broken_reference(audit, place, target)
    elif reference.form is Form.PATH and _is_missing_bundle(audit, mention):
        yield _missing_bundle(audit, place, target.removeprefix("./"))


def _is_missing_bundle(audit: Audit, mention: Mention) -> bool:
    """A path is of the bundle if a variable says so, or if it leads into a bundle's folder."""
    reference, bases, tree = mention.reference, mention.source.bases, audit.tree
    bundled, target = _BUNDLED_PATH.fullmatch(reference.target), reference.target
    if not bundled or reference.stance is not Stance.PLAIN or reference.drawing or reference.folder:
        return False
    if _PLACEHOLDER.match(paths.name(target)):
        return False
    if reference.anchor:
        return reference.anchor in SKILL_ANCHORS and not tree.exists(paths.join(bases[0], target))
    line = audit.line(mention.source.path, reference.line)
    is_quoted = f"`{target}`" in line and f"`{target}`]" not in line
    is_run = reference.is_code and _RUNS.search(line[: reference.start])
    has_folder = tree.is_folder(paths.child(bases[0], bundled[1]))
    is_bundled = (is_quoted and bundled[1] == "references") or (
        has_folder and (is_quoted or is_run)
    )
    is_there = any(tree.exists(paths.join(base, target)) for base in bases)
    return bool(is_bundled) and not is_there and not _OF_ANOTHER.search(line)


def _broken_reference(audit: Audit, place: Cause, written: str) -> Fault:
    folder = paths.parent(place.path)
    from_root = audit.tree.exists(paths.join(audit.env.root, written))
    where = "only from the project root" if from_root else "to nothing"
    # A skill copied to another depth keeps links that climb the wrong number of folders.
    target = paths.join(audit.env.root, re.sub(r"^(\.\./)+", "", written))
    is_found = audit.tree.exists(target)
    meant = paths.relative(target, folder)
    is_copied = is_found and not from_root
    return Fault(
        rule=SKILL_REFERENCE,
        harness=None,
        path=place.path,
        line=place.line,
        message=f"{written} resolves {where}, and the model looks from the skill's folder",
        fix=f"write it as {meant}" if is_found else "correct the path, or add the file",
        severity=Severity.NOTE if from_root else None,
        group=paths.parent(folder) if is_copied else (paths.name(folder), from_root),
        detail=written,
    )


def _missing_bundle(audit: Audit, place: Cause, written: str) -> Fault:
    """A quoted path is not broken if the text means the file of another skill that it names."""
    fault = _broken_reference(audit, place, written)
    skills, text = paths.parent(paths.parent(place.path)), audit.text(place.path)
    for name in sorted(audit.tree.listing(skills)):
        if name in text and audit.tree.exists(paths.join(skills, f"{name}/{written}")):
            fix = f"write it as ../{name}/{written}"
            return replace(fault, severity=Severity.NOTE, fix=fix, group=place.path)
    return fault
