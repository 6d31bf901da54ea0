"""Whether an `@path` brings its file, and why not."""

from whyload import paths
from whyload.harnesses.claude import changes
from whyload.harnesses.claude.facts import FACTS
from whyload.harnesses.claude.folders import ClaudeFolders
from whyload.harnesses.claude.markdown import SYNTAX, Mention, mentions
from whyload.mechanisms.imports import Imports, Placing
from whyload.model import Cause, Code, Item, Kind, Problem
from whyload.runs.run import Run

IMPORTS = FACTS.observed(
    "imports",
    "An import starts at the importing file and follows it as an entry of its own, depth first, "
    "for four hops. Each file loads once, and a missing one is passed over in silence.",
    "import-order",
    "import-depth",
    "import-cycles-and-duplicates",
)
TYPES = FACTS.observed(
    "imports",
    "Only files with no suffix or a known text suffix are imported: not .mdc or .mdx.",
    "import-file-types",
    "import-rare-suffixes",
)
BOUNDARY = FACTS.observed(
    "imports",
    "A project file cannot import from outside the launch folder until the user approves that, so "
    "a launch in a subfolder drops the root file's imports. Personal files can.",
    "import-outside-project",
    "import-from-subfolder-launch",
    "import-outside-approved",
)

_SUFFIXES = """
    adoc asciidoc astro bash bat c cc cfg cjs clj cljc cljs cmake cmd conf config cpp cs css csv cts
    cxx dart diff edn ejs elm env erb erl ex exs f f90 f95 fish for go gql gradle graphql h hbs
    hpp hrl hs htm html hxx ini jade java js json jsx kt kts latex less lhs lock log lua make
    makefile md mjs ml mli mts org patch php pl pm properties proto ps1 pug py pyi pyw r rake rb rs
    rst sass sbt scala scss sh sql svelte swift tex text toml ts tsx txt vue xml yaml yml zsh
"""
_TEXT_SUFFIXES = frozenset(["", *(f".{suffix}" for suffix in _SUFFIXES.split())])
_CLOSING = ".,;:!?)]}"


def is_text(path: str) -> bool:
    return paths.suffix(path).lower() in _TEXT_SUFFIXES


DECLARED = Imports(
    fact=IMPORTS,
    bounds=BOUNDARY,
    scan=mentions,
    depth=4,
    placing=Placing.AFTER_FILE,
    can_bring=lambda _host, target: is_text(target),
)


def locate(run: Run, folder: str, written: str) -> str:
    return run.use(ClaudeFolders).locate(written, folder)


def follow(run: Run, mention: Mention, at: Cause, hops: int, outside: bool) -> str | None:
    """Return the file that an import brings.

    If none, and one was plainly meant, a notice says why.
    """
    folder = paths.parent(run.tree.resolve(at.path) or at.path)
    trimmed = mention.written.rstrip(_CLOSING)
    is_trimmed = trimmed.lower().endswith(".md") and run.harness.has(changes.TRIMS_IMPORTS)
    written = trimmed if is_trimmed else mention.written
    target = locate(run, folder, written)
    if not run.tree.is_file(target):
        _explain_missing(run, mention, written, folder, at)
        return None
    where = f"@{written} in {run.show(at.path)}"
    if not outside and _is_outside(run, target):
        reason = f"{where} is outside the launch folder, and such imports are not approved"
        fix = "approve external imports in an interactive session, or move the file inside"
        if paths.is_within(target, run.env.root):
            fix = "launch at the project root, or approve external imports when asked"
        run.broken_import(at, target, reason, fix, BOUNDARY)
    elif hops >= DECLARED.depth:
        reason = f"{where} is a fifth hop, and imports stop after four"
        run.broken_import(at, target, reason, "import it from a file higher up the chain", IMPORTS)
    elif not is_text(target):
        reason = f"{where} loads nothing, since {paths.suffix(target)} files cannot be imported"
        run.broken_import(at, target, reason, "rename it to .md, or import a .md link to it", TYPES)
    else:
        return target
    return None


def _is_outside(run: Run, target: str) -> bool:
    if run.harness.has(changes.BOUNDS_LINKS):
        return run.use(ClaudeFolders).leads_outside(target)
    return not paths.is_within(target, run.env.cwd)


def _explain_missing(run: Run, mention: Mention, written: str, folder: str, at: Cause) -> None:
    """Package names, decorators and handles also start with @, and must raise no alarm."""
    tree, where = run.tree, f"@{written} in {run.show(at.path)}"
    is_document = written.endswith((".md", ".mdc", ".mdx", ".txt"))
    is_personal = written.startswith("~/") or ".local." in written  # only some people have it
    bare = written.partition("?")[0].partition(":")[0].rstrip("\"'`*" + _CLOSING)
    from_root = paths.join(run.env.root, written.lstrip("/"))
    from_link = locate(run, paths.parent(at.path), written)
    if bare != written and tree.is_file(meant := locate(run, folder, bare)):
        reason = f"{where} loads nothing, since what follows the name counts as part of the path"
        run.broken_import(at, meant, reason, f"write @{bare} with a space after it", SYNTAX)
    elif tree.is_file(from_link):
        reason = f"{where} finds nothing, since the path starts where the symlink leads"
        fix = f"write @{paths.relative(from_link, folder)}, or move the file to {run.show(folder)}"
        run.broken_import(at, from_link, reason, fix, IMPORTS)
    elif (is_document or mention.alone) and tree.is_file(from_root):
        reason = f"{where} finds nothing, since the path starts at that file's own folder"
        if written.startswith("/"):
            reason = f"{where} finds nothing, since / is the top of the disk"
        fix = f"write @{paths.relative(from_root, folder)}"
        run.broken_import(at, from_root, reason, fix, IMPORTS)
    elif mention.alone and ("*" in written or tree.is_folder(locate(run, folder, written))):
        reason = f"{where} loads nothing, since folders and globs cannot be imported"
        problem = Problem(Code.BROKEN_IMPORT, reason, "import each file by name", (at,), TYPES)
        run.notice(at.path, at.line, problem)
        for path in _documents_in(run, locate(run, folder, written)):
            run.reject(Item(path, Kind.INSTRUCTION), problem)
    elif (is_document or (mention.alone and written.startswith(("./", "../")))) and not is_personal:
        fix = "correct the path, or remove the import"
        run.broken_import(at, None, f"{where} names no file", fix, IMPORTS)


def _documents_in(run: Run, pattern: str) -> list[str]:
    """What a folder or a glob stands for, less the files that have a way of their own to load."""
    folder = paths.parent(pattern.partition("*")[0] + "_") if "*" in pattern else pattern
    if "/.claude/" in f"{folder}/" or not paths.is_within(folder, run.env.root):
        return []
    names = (name for name in run.tree.listing(folder) if not name.startswith(("CLAUDE", "AGENTS")))
    return [paths.child(folder, name) for name in names if name.endswith(".md")]
