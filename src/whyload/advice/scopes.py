"""Recognize text that governs some files only. To mention a path is not to be scoped to it."""

import re
from collections.abc import Iterable

from whyload.advice.homes import Fit, Home, stay
from whyload.advice.prose import Prose, topic, words
from whyload.advice.sections import Section
from whyload.advice.source_map import DOCUMENT_TYPES, LANGUAGES, SourceMap
from whyload.advice.tasks import EVERY_TASK
from whyload.regexes import regex
from whyload.wording import clip, plural, series

_WIDEST_SHARE = 0.6
_FEWEST_FOR_A_SHARE = 10
_LEAST_DIRECTIVE = 0.4
_LEAST_ABOUT_TYPES = 0.75
_MOST_GLOBS = 8

_MAP_TITLE = regex(
    r"\b(?:overview|structure|layout|architecture|map|stack|commands?|scripts|examples?|index"
    r"|references?|set ?up|install\w*|run|running|build|building|key files)\b",
    re.IGNORECASE,
)
_INDEX_ENTRY = regex(r"`?[\w*-]*[./][\w.*/-]*`?(?::| [-\u2013\u2014] |$)")
# Words of a heading that say what kind of text follows, and nothing of its subject.
_FILLER = {
    *("and", "for", "in", "of", "on", "the", "with", "specific", "only", "general", "notes"),
    *("code", "coding", "files", "file", "style", "styles", "styling", "naming", "patterns"),
    *("conventions", "guidelines", "guide", "rules", "standards", "requirements", "best"),
    *("practices", "writing", "editing", "working", "development", "package", "folder"),
}
_DECLARES = regex(
    r"(?:(?:these|this|the following) (?:\w+ ){0,2}?(?:only )?appl(?:y|ies) (?:only )?to"
    r"|(?:when|while|before) (?:you )?(?:edit|modify|chang|touch|work|writ)\w*"
    r"|in|inside|within|under|for|(?:all |every )?(?:\w+ )?(?:files?|code) (?:in|under|matching))"
    r" (?P<subject>(?:`[^`]*`|, (?=`|and `|or `)|[^,:`])+)",
    re.IGNORECASE,
)
_SPAN = regex(r"`([^`]+)`|(?<![\w`/.*-])([\w.*-]+/[\w.*/-]*|[\w-]+(?= (?:folder|directory)))")
_RUNS_TESTS = regex(
    r"`(?=[^`]*+`)(?:[^`]*\b(?:pytest|jest|vitest|rspec|tox)\s|[\w.][^`]*[ /]test\b(?![/._-]))"
    r"|\brun (?:the |all |unit )*tests\b",
    re.IGNORECASE,
)
# A demand for tests has to arrive before any test is open.
_DEMANDS_TESTS = regex(
    r"\b(?:add|write|include|needs?|requires?|have|covered by|with)(?: [\w-]+){0,2} tests?\b"
    r"|\btests? (?:first|for (?:all|every|each|any|new))\b|\btdd\b|\btest-driven\b"
    r"|\b(?:bug ?fix|new feature|behaviou?r(?:al)? change)",
    re.IGNORECASE,
)


def scope_fit(section: Section, prose: Prose, layout: SourceMap, base: str) -> Fit | None:
    """`base` is the folder that the section's file speaks from, relative to the root."""
    title = topic(section.title)
    if not prose.directive_share or _MAP_TITLE.search(title) or EVERY_TASK.search(prose.text):
        return None
    if 2 * sum(bool(_INDEX_ENTRY.match(p)) for p in prose.paragraphs) > len(prose.paragraphs):
        return None
    fit = (
        _declared(prose, layout, base)
        or _by_file_types(prose, layout, base)
        or _by_tests(title, prose, layout)
    )
    if not fit and prose.directive_share >= _LEAST_DIRECTIVE:
        fit = _by_language(title, prose, layout) or _by_folder(title, prose, layout, base)
    if not fit or len(fit.globs) > _MOST_GLOBS:
        return None
    count, share = len(layout.covered(fit.globs)), layout.source_share(fit.globs)
    if share > _WIDEST_SHARE and count >= _FEWEST_FOR_A_SHARE:
        return stay(f"it is about {share:.0%} of the source files, so nearly every task needs it")
    return Fit(Home.RULE, (*fit.evidence, f"its scope is {plural(count, 'file')} here"), fit.globs)


def _declared(prose: Prose, layout: SourceMap, base: str) -> Fit | None:
    """The opening says which files all that follows is for."""
    found = _DECLARES.match(prose.opening)
    if not found or prose.opening.lower().startswith("for example"):
        return None
    globs = _globs(_spans(found["subject"]), layout, base)
    later = prose.paragraphs[1:]
    is_one_of_several = any(
        (other := _DECLARES.match(paragraph))
        and not _inside(_globs(_spans(other["subject"]), layout, base), globs, layout)
        for paragraph in later
    )
    governs = not later or prose.opening.endswith(":") or " appl" in found[0]
    if not globs or is_one_of_several or not governs:
        return None
    return _rule(f'it opens with its scope: "{clip(found[0], 70)}"', globs)


def _by_file_types(prose: Prose, layout: SourceMap, base: str) -> Fit | None:
    """Nearly every paragraph is about editing files of a few named types."""
    if not re.search(r"\b(?:edit|modify|modifying|editing|chang(?:e|ing))\b", prose.text):
        return None
    typed = [[s for s in _spans(p) if re.fullmatch(r"\*\.[\w.]+", s)] for p in prose.paragraphs]
    named = [_globs(spans, layout, base) for spans in typed]
    if sum(map(bool, named)) < _LEAST_ABOUT_TYPES * len(named):
        return None
    globs = [glob for group in named for glob in group]
    types = series(dict.fromkeys(glob.rpartition("/")[2] for glob in globs))
    return _rule(f"it is about editing {types} files throughout", globs) if globs else None


def _by_tests(title: str, prose: Prose, layout: SourceMap) -> Fit | None:
    if not {"test", "tests", "testing"} & set(words(title)) or prose.commands or prose.steps:
        return None
    if _RUNS_TESTS.search(prose.text) or _DEMANDS_TESTS.search(prose.text):
        return None
    reason = "it says how tests are written, not when to write or how to run them"
    return _rule(reason, layout.test_globs) if layout.test_globs else None


def _by_language(title: str, prose: Prose, layout: SourceMap) -> Fit | None:
    subject = [word for word in words(title) if word not in _FILLER]
    if not subject or not all(word in LANGUAGES or word in DOCUMENT_TYPES for word in subject):
        return None
    # Commands are needed with no file open.
    if prose.commands or not any(map(layout.globs_for_type, subject)):
        return None
    # "Write TypeScript, not JavaScript" is for the files of both.
    if "typescript" in subject and "javascript" in words(prose.text):
        subject.append("javascript")
    globs = [glob for word in subject for glob in layout.globs_for_type(word)]
    return _rule("its heading names a file type, and it says how to write such files", globs)


def _by_folder(title: str, prose: Prose, layout: SourceMap, base: str) -> Fit | None:
    """The heading spells a path out, or names a folder that holds the paths in the text."""
    globs = _globs((s for s in _spans(title) if "/" in s or "*" in s), layout, base)
    is_spelled_out = bool(globs)
    # A bare name may head advice on when to go there, which is needed elsewhere.
    if not globs and not _FILLER.isdisjoint(words(title)):
        folder = layout.folder_named("-".join(w for w in words(title) if w not in _FILLER))
        globs = [f"{folder}/**"] if folder else []
    if not globs:
        return None
    mentioned = _globs((s for s in _spans(prose.text) if "/" in s), layout, base)
    if not (mentioned or is_spelled_out) or not _inside(mentioned, globs, layout):
        return None
    named = series(glob.removesuffix("**") if glob.endswith("/**") else glob for glob in globs)
    return _rule(f"its heading names {named}, and it speaks of no other place", globs)


def _spans(text: str) -> list[str]:
    return [(code or bare).rstrip(".") for code, bare in _SPAN.findall(text)]


def _globs(spans: Iterable[str], layout: SourceMap, base: str) -> list[str]:
    return list(dict.fromkeys(glob for span in spans if (glob := layout.glob_for(span, base))))


def _inside(inner: list[str], outer: list[str], layout: SourceMap) -> bool:
    return layout.covered(inner) <= layout.covered(outer)


def _rule(reason: str, globs: Iterable[str]) -> Fit:
    return Fit(Home.RULE, (reason,), tuple(dict.fromkeys(globs)))
