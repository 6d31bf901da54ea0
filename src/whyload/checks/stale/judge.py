"""Find the stale references of a project, with a few questions to git however many they are."""

import re

from msgspec.structs import replace

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.stale import files, names
from whyload.checks.stale.mentions import Mention, Stale
from whyload.checks.stale.tasks import TaskJudge
from whyload.formats.references import NAMED, Form
from whyload.formats.stances import Stance
from whyload.formats.task_files import FILE_NAMES
from whyload.tree.past import History, Inquiry

# A root file's text is often moved from one of these to the other.
_ROOT_FILES = ("AGENTS.md", "CLAUDE.md")


def stale_among(audit: Audit, mentions: list[Mention]) -> list[Stale]:
    known_absent = {_subject_in_text(one) for one in mentions if not _is_judged(one)}
    mentions = list(filter(_is_judged, mentions))
    of_files = [one for one in mentions if one.reference.form in (Form.PATH, Form.LINK)]
    of_files = [one for one in of_files if files.is_missing(audit, one)]
    of_names = [one for one in mentions if one.reference.form in NAMED]
    known = names.known_names(audit) if of_names else set()
    of_names = [one for one in of_names if not names.is_known(one, known)]
    judge = TaskJudge(audit)
    of_tasks = [
        (m, task) for m in mentions if (task := m.reference.task) and judge.is_missing(m, task)
    ]
    endings = {
        *map(files.ending_of, of_files),
        *(ending for one in of_names for ending in names.endings_of(one)),
        *(name for _, task in of_tasks for name in FILE_NAMES[task.runner]),
    }
    if not endings:
        return []
    past = files.Past(audit, ask(audit, Inquiry(endings=tuple(sorted(endings)))))
    lacks = list(filter(None, (judge.lack_of(past, *one) for one in of_tasks)))
    manifests = tuple(sorted({file for lack in lacks for file in lack.manifests}))
    history = ask(audit, Inquiry(revised=manifests)) if manifests else History()
    found = [
        *files.judge_files(audit, past, of_files),
        *_not_moved_out(audit, list(names.judge_names(audit, past, of_names))),
        *filter(None, (judge.verdict(history, lack) for lack in lacks)),
    ]
    # If the text says elsewhere that the thing may be absent, its author knows.
    found = [
        one
        for one in found
        if _subject_in_text(one.mention) not in known_absent or not files.may_be_chance(audit, one)
    ]
    found = _witnessed(audit, [one for one in found if not _is_contrasted(audit, one)])
    return [_as_scattered(one) if _is_scattered(one, found) else one for one in found]


def ask(audit: Audit, inquiry: Inquiry) -> History:
    return audit.tree.history(audit.env.root, replace(inquiry, base=audit.base or "")) or History()


def _is_judged(mention: Mention) -> bool:
    """A link is meant to be followed, whatever the words around it."""
    return mention.reference.stance is not Stance.ABSENT or mention.reference.form is Form.LINK


def _subject_in_text(mention: Mention) -> tuple[str, str]:
    return mention.source.path, mention.reference.target.rstrip("/")


def _not_moved_out(audit: Audit, found: list[Stale]) -> list[Stale]:
    """A commit that deletes a skill and writes a call of it has moved it to a plugin or a home."""
    sides = {
        one: ((one.last_seen, path), (one.last_seen.removesuffix("^"), path))
        for one in found
        if one.last_seen and one.last_seen.endswith("^") and not one.replacement
        for path in [one.mention.source.path]
    }
    wanted = tuple(sorted({snapshot for pair in sides.values() for snapshot in pair}))
    texts = ask(audit, Inquiry(snapshots=wanted)).texts if wanted else {}

    def is_called_anew(stale: Stale) -> bool:
        before, after = (texts.get(side, "").splitlines() for side in sides[stale])
        reference = stale.mention.reference
        line = audit.line(stale.mention.source.path, reference.line).rstrip("\r")
        return reference.stance is Stance.PLAIN and line in after and line not in before

    alive = {one.subject for one in sides if is_called_anew(one)}
    return [one for one in found if one.subject not in alive]


def _is_scattered(folder: Stale, found: list[Stale]) -> bool:
    """A new name for a drawn folder would be false of the entries that went elsewhere."""
    source, drawn = folder.mention.source, folder.mention.reference
    if not (drawn.drawing and folder.successor and drawn.target.endswith("/")):
        return False
    inner = (
        one
        for one in found
        if one.mention.source == source and one.mention.reference.drawing == drawn.drawing
        if one.mention.reference.target.startswith(drawn.target)
    )
    return any(not paths.is_within(one.successor or "/", folder.successor) for one in inner)


def _as_scattered(folder: Stale) -> Stale:
    return replace(
        folder, replacement=None, advice="redraw the tree, as its files moved to several folders"
    )


def _is_contrasted(audit: Audit, stale: Stale) -> bool:
    """A line that gives the right path too was written by someone who knew both."""
    source, reference = stale.mention.source, stale.mention.reference
    if not stale.replacement or reference.form is not Form.PATH or source.is_run:
        return False
    line = audit.line(source.path, reference.line)
    return f"`{stale.replacement}`" in line and f"`{reference.written}`]" not in line


def _witnessed(audit: Audit, found: list[Stale]) -> list[Stale]:
    """Keep a doubtful match only if the text spoke of the thing while it was still there."""
    doubtful = {one: words for one in found if (words := _witness(audit, one))}
    wanted = tuple(sorted({snapshot for one in doubtful for snapshot in _snapshots(one)}))
    texts = ask(audit, Inquiry(snapshots=wanted)).texts if wanted else {}

    def is_witnessed(stale: Stale) -> bool:
        words = re.compile(rf"(?<![\w-]){re.escape(doubtful[stale])}(?![\w-])")
        return any(words.search(texts.get(snapshot, "")) for snapshot in _snapshots(stale))

    sure = {one for one in found if one not in doubtful or is_witnessed(one)}
    # Once one text is shown to be about the thing, the same words elsewhere are about it too.
    shown = {(one.subject, one.mention.reference.target) for one in sure}
    plain = (one for one in found if one.mention.reference.stance is Stance.PLAIN)
    sure |= {one for one in plain if (one.subject, one.mention.reference.target) in shown}
    return [one for one in found if one in sure]


def _witness(audit: Audit, stale: Stale) -> str | None:
    """A line that spoke of a removal before this one happened is not about this one."""
    source, reference = stale.mention.source, stale.mention.reference
    if stale.last_seen and reference.stance is Stance.PAST and reference.form is not Form.LINK:
        return audit.line(source.path, reference.line).strip()
    return stale.witness


def _snapshots(stale: Stale) -> list[tuple[str, str]]:
    path = stale.mention.source.path
    others = _ROOT_FILES if paths.name(path) in _ROOT_FILES else (paths.name(path),)
    return [(stale.last_seen or "HEAD", paths.child(paths.parent(path), name)) for name in others]
