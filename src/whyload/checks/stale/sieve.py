"""Pick the texts that may hold a stale reference, since a full reading of all would be slow."""

from functools import cache, cached_property, lru_cache, partial

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.stale import files, names
from whyload.checks.stale.judge import ask
from whyload.checks.stale.mentions import Mention, Source, mentions_of, source_at, texts_that_load
from whyload.checks.stale.tasks import TaskJudge
from whyload.formats.invocations import RUNNERS, Runner
from whyload.formats.references import NAMED, Form, references
from whyload.formats.skimming import pieces_of, plain_words
from whyload.formats.task_files import FILE_NAMES
from whyload.tree.past import Inquiry

_BUNDLE_FOLDERS = ("references/", "scripts/", "assets/")
# The proof of each repair is another audit, of much the same texts.
_skimmed = lru_cache(maxsize=20_000)(partial(references, with_stances=False))


def doubtful_sources(audit: Audit) -> list[Source]:
    sieve = _Sieve(audit)
    doubts = list(filter(None, map(sieve.doubts, texts_that_load(audit))))
    endings = {one for some in doubts for mention in some for one in _endings(mention)}
    if not endings:
        return []
    past = files.Past(audit, ask(audit, Inquiry(endings=tuple(sorted(endings)))))
    return [some[0].source for some in doubts if any(sieve.has_evidence(past, m) for m in some)]


def _endings(mention: Mention) -> tuple[str, ...]:
    if task := mention.reference.task:
        return (paths.name(task.file),) if task.file else FILE_NAMES[task.runner]
    if mention.reference.form in NAMED:
        return tuple(names.endings_of(mention))
    return (files.ending_of(mention),)


class _Sieve:
    def __init__(self, audit: Audit) -> None:
        self._audit, self._tasks = audit, TaskJudge(audit)
        self._harmless: set[str] = set()
        self._root = paths.child(audit.env.root, "")
        self._read = _skimmed
        self._is_in_use = cache(self._has_manifests)

    def doubts(self, path: str) -> list[Mention]:
        """List what the text seems to name, and the project seems to lack."""
        pieces = pieces_of(self._audit.text(path)) - self._harmless
        unsettled = [one for one in pieces if not self._is_harmless(one) and self._read(one)]
        self._harmless |= pieces.difference(unsettled)
        if not unsettled:
            return []
        source = source_at(self._audit, path)
        read = (mentions_of(self._audit, source, self._read(piece)) for piece in unsettled)
        return [mention for found in read for mention in found if self._is_missing(mention)]

    def has_evidence(self, past: files.Past, mention: Mention) -> bool:
        audit, reference, endings = self._audit, mention.reference, _endings(mention)
        gone = [path for ending in endings for path in past.gone_with(ending)]
        if gone and mention.source.is_foreign and reference.form is Form.PATH:  # it has one place
            gone = [path for path in files.places_of(audit, mention) if path in gone]
        if gone:
            return True
        if reference.task:
            return any(map(past.present_with, endings))
        if reference.form in NAMED:
            return False
        is_bundled = mention.source.is_skill and endings[0].startswith(_BUNDLE_FOLDERS)
        is_misspelt = files.twin_of(audit, mention, files.places_of(audit, mention))
        return bool(reference.form is Form.LINK or is_bundled or is_misspelt)

    def _is_harmless(self, piece: str) -> bool:
        """Say whether a piece is sound in whichever text it stands."""
        if (words := plain_words(piece)) is None:
            return False
        for word in words:
            if "/" in word or "." in word or word.endswith("file"):
                if not self._is_at_root(word):
                    return False
            elif word in RUNNERS and self._is_in_use(RUNNERS[word]):
                return False
        return True

    def _is_at_root(self, written: str) -> bool:
        tree, path = self._audit.tree, self._root + written.rstrip("/")
        if "./" in written or written[0] == "/":
            return False
        # This spares a look at each folder above. A path through a link may then get a reading.
        return tree.raw_entry(path) is not None and tree.spelled(path) == path

    def _has_manifests(self, runner: Runner) -> bool:
        audit = self._audit
        if any(audit.tree.entry(self._root + name) for name in FILE_NAMES[runner]):
            return True
        history = ask(audit, Inquiry(endings=FILE_NAMES[runner]))
        return bool(history.present or history.gone)

    def _is_missing(self, mention: Mention) -> bool:
        audit, reference = self._audit, mention.reference
        if reference.task:
            return self._tasks.is_missing(mention, reference.task)
        if reference.form in NAMED:
            return not names.is_known(mention, self._known)
        is_bundled = reference.form is Form.LINK or reference.target.startswith(_BUNDLE_FOLDERS)
        if is_bundled and mention.source.is_skill:
            return not files.is_there(audit, paths.join(mention.source.bases[0], reference.target))
        return files.is_missing(audit, mention)

    @cached_property
    def _known(self) -> set[str]:
        return names.known_names(self._audit)
