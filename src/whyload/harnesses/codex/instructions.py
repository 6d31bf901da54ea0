"""The AGENTS.md chain with its cap."""

from itertools import accumulate

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import strings
from whyload.harnesses.codex import changes
from whyload.harnesses.codex.config import DOWNWARD, MARKERS_KEY, ROOT, Config
from whyload.harnesses.codex.facts import FACTS
from whyload.harnesses.codex.idle_settings import written_in_vain
from whyload.mechanisms.base import Wrapper
from whyload.mechanisms.chain import Chain, Choice, Instructions
from whyload.mechanisms.locations import PERSONAL, Location, spots
from whyload.model import Candidate, Cause, Code, Item, Kind, Problem, Tier
from whyload.runs.reading import blank, link_end
from whyload.runs.run import Run
from whyload.tree import Tree

CHAIN = FACTS.observed(
    "instruction files",
    "Each folder from the root down to the launch folder gives one file: the first that exists of "
    "AGENTS.override.md, AGENTS.md and `project_doc_fallback_filenames`, even if it is blank. "
    "Links are followed, and ignore rules play no part.",
    *("chain-root-to-cwd", "override-replaces-sibling", "override-empty", "fallback-filenames"),
    *("root-agents-md", "exact-names", "symlinks", "ignored-and-vendored", "idle-settings"),
)
USER_FILE = FACTS.observed(
    "instruction files",
    "The first of AGENTS.override.md and AGENTS.md in ~/.codex with text comes first, uncapped.",
    *("user-agents-md", "cap-spares-user-file"),
)
NESTED = FACTS.observed(
    "nested files",
    "A file below the launch folder never loads, whatever the model reads, edits or writes.",
    "nested-never-loaded",
)
VERBATIM = FACTS.observed(
    "imports",
    "There are none. Text is sent as written, frontmatter and comments included, as lossy UTF-8.",
    *("text-verbatim", "encodings"),
)
CAP = FACTS.observed(
    "size limits",
    "Project files share `project_doc_max_bytes`, 32,768 by default, root first. The file that "
    "crosses the limit is cut at that byte with no mark, and deeper ones are dropped.",
    *("cap-cuts-deepest", "cap-configured-bytes"),
)
ALL_OR_NOTHING = FACTS.observed(
    "instruction files",
    "A symlink that loops, anywhere on the chain, costs every project file. One that dangles is "
    "passed over.",
    *("looping-link", "symlinks"),
)

CAP_KEY, FALLBACK_KEY = "project_doc_max_bytes", "project_doc_fallback_filenames"
DEFAULT_CAP_BYTES = 32_768
_OVERRIDE, _USUAL = "AGENTS.override.md", "AGENTS.md"
INSTRUCTIONS = Chain(
    fact=CHAIN,
    names=(_OVERRIDE, _USUAL),
    usual=_USUAL,
    names_key=FALLBACK_KEY,
    folders=DOWNWARD,
    choice=Choice.FIRST_IN_FOLDER,
    personal=(Location(PERSONAL, _OVERRIDE), Location(PERSONAL, _USUAL, is_usual=True)),
    cap=f"{DEFAULT_CAP_BYTES:,} bytes for all the project's files",
    cap_setting=(CAP_KEY, DEFAULT_CAP_BYTES),
    wrapper=Wrapper(2),
    frame=61,  # and the launch folder's path
)


class CodexInstructions(Instructions):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.config, self.project = run.use(Config), run.use(Config).project
        self.names = list(dict.fromkeys([*self.names, *self._fallback_names()]))
        self._wrapper = self.declared.wrapper.around()
        limit = self.config.value(CAP_KEY)
        self._limit: int = DEFAULT_CAP_BYTES if limit is None else limit

    def send(self) -> None:
        if not self.is_wanted:
            return
        before = len(self.run.loads)
        self._send_user_file()
        self._send_chain()
        self._reject_above_marker()
        if len(self.run.loads) > before:
            self.run.frame(self.declared.frame + len(self.run.env.cwd))

    def counts(self, path: str) -> bool:
        tree = self.run.tree
        if not tree.entry(path):
            return False
        if tree.is_file(path) or _is_knotted(tree, path):
            return True
        self.run.read_bytes(Item(path, Kind.INSTRUCTION))  # reports a dangling link or a folder
        return False

    def why_hidden(self, path: str, winners: list[str]) -> Problem:
        shown = self.run.show(winners[0])
        reason = f"a folder gives one file, and {shown} comes first"
        if not (self.run.tree.text(winners[0]) or "").strip():
            reason += ", blank as it is"
        fix = f"remove {shown}, or merge the two"
        return Problem(Code.SHADOWED, reason, fix, (Cause(winners[0]),), CHAIN)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        run, config, root = self.run, self.config, self.project.root
        folder, name = paths.parent(candidate.path), paths.name(candidate.path)
        if name in self.declared.names and folder != root and paths.is_within(root, folder):
            reason = f"it is above the project root, {run.show(root)}, where the search ends"
            fix = (
                f"move its text into the project, or to {run.show(self.project.personal)}/AGENTS.md"
            )
            return Problem(Code.NOT_READ, reason, fix, config.causes(MARKERS_KEY), ROOT)
        if name in self.declared.names and folder == paths.child(root, ".codex"):
            reason = f"a launch looks for {name} beside .codex/, not in it"
            return Problem(Code.NOT_READ, reason, f"move it to {name}", fact=CHAIN)
        if name in ("CLAUDE.md", "GEMINI.md") and folder == candidate.owner:
            reason = f"it reads AGENTS.md, and {name} is not one of its fallback names"
            fix = f'link AGENTS.md to it, or set {FALLBACK_KEY} = ["{name}"] in .codex/config.toml'
            causes = (Cause(candidate.path), *config.causes(FALLBACK_KEY))
            if run.tree.is_file(beside := paths.child(folder, "AGENTS.md")):
                reason = f"it reads the AGENTS.md beside it, and never {name} as well"
                fix = "put the text that Codex needs in AGENTS.md"
                causes += (Cause(beside),)
            return Problem(Code.NOT_READ, reason, fix, causes, CHAIN)
        return None

    def _fallback_names(self) -> list[str]:
        names = []
        for name in filter(None, map(str.strip, strings(self.config.value(FALLBACK_KEY)))):
            if "/" not in name and name not in (".", ".."):
                names.append(name)
                continue
            reason = f"{FALLBACK_KEY} takes file names only, so the path {name} is ignored"
            causes = self.config.causes(FALLBACK_KEY)
            problem = Problem(
                Code.BAD_CONFIG, reason, "link AGENTS.md to it instead", causes, CHAIN
            )
            self.run.notice(causes[0].path, causes[0].line, problem)
            if self.run.tree.is_file(path := paths.join(self.project.root, name)):
                self.run.reject(Item(path, Kind.INSTRUCTION), problem)
        return names

    def _send_user_file(self) -> None:
        run, winner = self.run, None
        for spot in spots(run, self.declared.personal):
            if (text := run.read(item := Item(spot.path, Kind.INSTRUCTION))) is None:
                continue
            if winner:
                run.reject(item, replace(self.why_hidden(item.path, [winner]), fact=USER_FILE))
            elif text.strip():
                winner = item.path
                run.send(item, text.strip(), Tier.ALWAYS, USER_FILE, wrapper=self._wrapper)
            else:
                run.reject(item, blank(CHAIN))

    def _send_chain(self) -> None:
        run = self.run
        items = [Item(path, Kind.INSTRUCTION) for path in self.files_in(DOWNWARD.folders(run))]
        distrust = self.config.why_distrusted(self.project.cwd, only_if_rated=True)
        distrust = distrust if self.harness.has(changes.WITHHOLDS_UNTRUSTED) else None
        withheld = distrust or self._knot_among(items)
        sizes: dict[str, int] = {}
        for item in items:
            if withheld:
                run.reject(item, withheld)
            elif (data := run.read_bytes(item)) is not None:
                self._send_capped(item, data, sizes)
        if self._limit:
            run.cap("AGENTS.md chain", sum(sizes.values()), self._limit, "bytes", CAP)

    def _reject_above_marker(self) -> None:
        """Reject the files of the git project that the user's root markers put out of reach."""
        run, root = self.run, self.project.root
        causes = self.config.causes(MARKERS_KEY)
        if not causes or not paths.is_within(root, run.env.root):
            return
        reason = f"project_root_markers makes {run.show(root)}/ the root, and it is above that"
        for folder in paths.upward(root, run.env.root)[1:]:
            if run.tree.is_file(path := paths.child(folder, "AGENTS.md")):
                fix = 'keep only markers that the top folder alone has, such as ".git"'
                problem = Problem(Code.DISABLED, reason, fix, (*causes, Cause(path)), ROOT)
                run.reject(Item(path, Kind.INSTRUCTION), problem)

    def _knot_among(self, items: list[Item]) -> Problem | None:
        if not (link := next((i.path for i in items if _is_knotted(self.run.tree, i.path)), None)):
            return None
        reason = (
            f"{self.run.show(link)} is a symlink that cannot be resolved, so no project file loads"
        )
        fix = "point that link at a file, or remove it"
        return Problem(Code.UNREADABLE, reason, fix, (Cause(link),), ALL_OR_NOTHING)

    def _send_capped(self, item: Item, data: bytes, sizes: dict[str, int]) -> None:
        """Send what fits after the files in `sizes`, and add this file's size to them."""
        if not data.decode("utf-8", "replace").strip():
            self.run.reject(item, blank(CHAIN))
            return
        room = max(0, self._limit - sum(sizes.values()))
        cut = self._cut(item, data, room, sizes) if len(data) > room else None
        sizes[item.path] = len(data)
        if cut and not room:
            self.run.reject(item, cut)
        else:
            text = data[:room].decode("utf-8", "replace")
            self.run.send(item, text, Tier.ALWAYS, CHAIN, wrapper=self._wrapper, cut=cut)

    def _cut(self, item: Item, data: bytes, room: int, earlier: dict[str, int]) -> Problem:
        setting, idle = self.config.causes(CAP_KEY), written_in_vain(self.config, CAP_KEY)
        if not self._limit:
            reason = f"{CAP_KEY} = 0 switches the project's instruction files off"
            return Problem(Code.DISABLED, reason, "remove that setting", setting, CAP)
        starts = accumulate(earlier.values(), initial=0)
        sent = [path for path, start in zip(earlier, starts, strict=False) if start < self._limit]
        spenders = sorted(sent, key=lambda path: -earlier[path])
        above = tuple(Cause(path) for path in spenders)
        total = sum(earlier.values()) + len(data)
        cap = f"the {self._limit:,} bytes that the project's instruction files share"
        if room:
            line = data.count(b"\n", 0, room) + 1
            reason = f"it is cut at line {line}: its last {len(data) - room:,} bytes pass {cap}"
            causes = (Cause(item.path, line), *above, *setting)
        else:
            reason = f"{self.run.show(spenders[0])} {'and others use' if above[1:] else 'uses'} "
            reason += f"up {cap}"
            causes = (*above, *setting)
        fix = (
            f"take {total - self._limit:,} bytes out of the chain, or set {CAP_KEY} to at least "
            f"{total} in {self.run.show(setting[0].path) if setting else '.codex/config.toml'}"
        )
        if idle:
            reason += f"; the {CAP_KEY} in {self.run.show(idle[0].path)} has no effect"
        return Problem(Code.CUT, reason, fix, (*causes, *idle), CAP)


def _is_knotted(tree: Tree, path: str) -> bool:
    """Say whether a link loops or leads through a file, as opposed to merely dangling."""
    if tree.exists(path) or not tree.is_link(path):
        return False
    end = link_end(tree, path)
    return end is None or any(map(tree.is_file, paths.upward(paths.parent(end))))
