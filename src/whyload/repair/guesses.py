"""Which repairs are worth a try for which problem, the least change first."""

from collections.abc import Callable, Iterator

from whyload import paths
from whyload.engine.not_text import why_not_text
from whyload.engine.whereabouts import shown_folder
from whyload.model import Aside, Code
from whyload.repair import importing, placing, referring, saving, spelled, switching
from whyload.repair.subject import Repair, Subject
from whyload.spec.harness import SHARED_FILE

_Guess = Callable[[Subject], Iterator[Repair]]
_PLUGIN_MARKS = (".claude-plugin", ".codex-plugin", "plugin.json", "gemini-extension.json")


def repairs_of(subject: Subject) -> Iterator[Repair]:
    seen = set[tuple[str, bool]]()
    for guess in _GUESSES.get(subject.problem.code, ()):
        for repair in guess(subject):
            # `check --fix` takes only the safe ones, so an equal edit must not hide one.
            is_new = seen.isdisjoint({(repair.summary, True), (repair.summary, repair.is_safe)})
            if is_new and (repair.changes or repair.launch):
                seen.add((repair.summary, repair.is_safe))
                yield repair


def _ways_in(subject: Subject) -> Iterator[Repair]:
    """Bring a file that the harness does not look for. Where another file is to blame, or the
    file is not the team's to place, that would only work around what the reason says."""
    path, env = subject.path, subject.workspace.env
    is_to_blame = subject.blamed[0] == path or subject.problem.code is Code.LINK_ONLY
    folders = paths.upward(
        paths.parent(path), env.root if subject.is_in_project(path) else env.home
    )
    marks = (paths.child(folder, mark) for folder in folders for mark in _PLUGIN_MARKS)
    is_foreign = subject.candidate.aside in (Aside.VENDORED, Aside.FIXTURE)
    if why_not_text(subject.tree, path):
        return
    if subject.is_in_project(path) and subject.candidate.owner == paths.parent(path):
        # AGENTS.md or its like is the same file whatever is blamed, and wherever it lies.
        yield from (one for one in importing.imports(subject) if one.is_safe)
    if not is_to_blame or is_foreign or any(map(subject.tree.entry, marks)):
        return
    yield from placing.namesake_moves(subject)
    if subject.is_in_project(path):
        yield from importing.imports(subject)
        yield from referring.listings(subject)
    is_named = subject.candidate.owner or paths.name(path) == SHARED_FILE
    if is_named or subject.candidate.kind in subject.harness.collections:
        yield from placing.relocations(subject)


def _new_import(subject: Subject) -> Iterator[Repair]:
    """Add a sound import of a file that a broken one was meant to bring."""
    is_own_text = subject.is_in_project(subject.path) and not why_not_text(
        subject.tree, subject.path
    )
    if is_own_text and subject.blamed[0] != subject.path:
        yield from importing.imports(subject)


def _from_the_root(subject: Subject) -> Iterator[Repair]:
    """Many a relative path works only for those who start at the top."""
    if (env := subject.workspace.env).cwd != env.root:
        yield Repair(launching(subject, env.root), launch=env.root)


def launching(subject: Subject, folder: str) -> str:
    verb = "start the agent in" if subject.harness.is_launched_in_folder else "open"
    return f"{verb} {shown_folder(subject.workspace.env, folder)}"


_OF_SETTINGS: tuple[_Guess, ...] = (saving.resaved, saving.last_commas)
_OF_SCOPE: tuple[_Guess, ...] = (saving.resaved, saving.scope_keys, spelled.named_words)
_OF_CLASH: tuple[_Guess, ...] = (placing.other_name, importing.imports, referring.listings)
_GUESSES: dict[Code, tuple[_Guess, ...]] = {
    Code.MISPLACED: (
        placing.namesake_moves,
        spelled.named_paths,
        placing.near_moves,
        placing.relocations,
    ),
    Code.NOT_READ: (placing.mended_links, importing.corrected_imports, _ways_in),
    Code.LINK_ONLY: (_ways_in,),
    Code.SHADOWED: _OF_CLASH,
    Code.RACE: _OF_CLASH,
    Code.BROKEN_IMPORT: (
        importing.spaced_imports,
        importing.corrected_imports,
        spelled.named_words,
        _from_the_root,
        _new_import,
    ),
    Code.FRONTMATTER: (saving.resaved, saving.missing_fields, saving.quoted_values),
    Code.ENCODING: (saving.resaved,),
    Code.UNREADABLE: (saving.resaved,),
    Code.LINK_REFUSED: (saving.resaved, placing.copies),
    Code.UNSCOPED: _OF_SCOPE,
    Code.FOREIGN_KEY: _OF_SCOPE,
    Code.BAD_CONFIG: (*_OF_SETTINGS, _from_the_root),
    Code.FATAL_CONFIG: _OF_SETTINGS,
    Code.SERVER_FAILS: (saving.scripts,),
    Code.HOOK_FAILS: (saving.scripts, _from_the_root),
    Code.UNKNOWN_KEY: (spelled.named_words,),
    Code.BAD_GLOB: (spelled.named_words,),
    Code.CUT: (spelled.raised_limits,),
    Code.DISABLED: (switching.switches,),
    Code.USER_ONLY: (switching.switches,),
}
