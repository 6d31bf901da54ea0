"""What an install was asked to take away: installed text that no source holds any more."""

from collections.abc import Sequence, Set
from functools import cached_property

from whyload import paths
from whyload.edits import Plan
from whyload.formats.comparable import body_lines_of, lines_in_block, lines_of
from whyload.globs import glob_matcher
from whyload.install.selection import Chosen, Selection
from whyload.model import TEXT_KINDS, Kind
from whyload.packages.lock import BLOCK_NAME, Lock
from whyload.packages.package import PROJECT
from whyload.proof import Intent
from whyload.proof.reach import Loss, Reach, Sureness, may_import
from whyload.spec.forms import Primitive
from whyload.spec.harness import Harness


def _is_mostly_in(lines: Set[str], others: Set[str]) -> bool:
    """Tell a text from another that happens to share a line with it, such as a heading."""
    return 2 * len(lines & others) > len(lines)


class InstallIntent(Intent):
    def __init__(
        self,
        plan: Plan,
        old: Lock,
        selection: Selection,
        targets: Sequence[Harness],
        *,
        force: bool,
        relinks: bool,
    ) -> None:
        super().__init__(targets)
        self._plan, self._old, self._force = plan, old, force
        self._relinks = relinks  # --links gives up on checkouts without symlinks
        self._chosen, self._own = selection.chosen, selection.contents[PROJECT]
        self._served = {target.id for target in targets}
        self._drops_a_target = not self._served.issuperset(old.targets)
        self._lines_after: dict[str, Set[str]] = {}
        self._imported: dict[object, bool] = {}

    def asks_for(self, loss: Loss, before: Reach) -> bool:
        if loss.is_listing:
            # Past its budget a harness shortens descriptions, which is named as a shortfall.
            return self._force or self._real(loss.path) in self._installed
        if self._relinks and not loss.checkout.has_symlinks and self._is_installed_text(loss):
            return True
        holders = self._by_line.get(loss.words, ())
        if any(self._is_owed(holder, loss, before) for holder in holders):
            return False
        if self._is_installed_text(loss):
            return not self._left_out_source(loss)
        key = loss.path, loss.harness, loss.checkout
        if key not in self._imported:
            self._imported[key] = self._was_imported(loss.path, loss.harness, before)
        return self._imported[key]

    def discards(self, path: str) -> bool:
        if self._force or self._drops_a_target:
            return True
        if self._old.inputs is None and path in self._imported_originals:
            return False
        content = self._plan.before[path]
        if not isinstance(content, bytes) or content in self._wanted_files:
            return False
        lines = body_lines_of(content.decode(errors="replace")).keys()
        return not any(_is_mostly_in(body, lines) for _, body in self._bodies)

    def way_out(self, loss: Loss) -> str | None:
        if loss.is_listing:
            return "install fewer skills with --skill, or accept the shorter listing with --force"
        if source := self._left_out_source(loss):
            why = self._own.left_out[source]
            return f"its source {source} is left out ({why}); mend that, or delete the source"
        if loss.harness not in self._served and loss.words in self._by_line:
            return (
                f"add {loss.harness} to the targets, or list the agents that your team uses "
                "under `harnesses` in whyload.toml"
            )
        if loss.decision and loss.decision.code and not self._is_installed_text(loss):
            return f"{loss.decision.fix}, or leave a primitive out with an [[override]]"
        return None

    def _left_out_source(self, loss: Loss) -> str | None:
        """Find the project's own source of a lost text, if it is there and may not be installed."""
        if loss.harness not in self._served or not self._own.left_out:
            return None
        tree = self._plan.tree

        def lines(path: str) -> Set[str]:
            return tree.remember(
                ("lines", path), lambda: body_lines_of(tree.text(path) or "").keys()
            )

        for name in self._own.left_out:
            source = lines(paths.join(self._own.package.folder, name))
            if loss.words in source and _is_mostly_in(source, lines(loss.path)):
                return name
        return None

    def _real(self, path: str) -> str:
        return self._plan.tree.resolve(path) or path

    def _is_installed_text(self, loss: Loss) -> bool:
        """Besides installed text, the plan takes out of a file only what --force replaces."""
        path = self._real(loss.path)
        if path in self._installed or loss.words in self._lines_in_blocks.get(path, ()):
            return True
        if self._plan.tree.landing_place(paths.parent(loss.path)) in self._installed:
            return True  # our link brought it, though the files there may be the user's own
        if path not in self._plan.after:
            return False
        if path not in self._lines_after:
            self._lines_after[path] = lines_of(self._text_after(path)).keys()
        return loss.words not in self._lines_after[path]

    def _is_owed(self, holder: tuple[Chosen, Set[str]], loss: Loss, before: Reach) -> bool:
        """Whether the harness had this primitive, is still to have it, and gets less than meant."""
        chosen, body = holder
        if not self._is_for(chosen, loss.harness):
            return False
        if not (_is_mostly_in(body, before.by_line.keys()) or self._has_grown(loss.path, body)):
            return False
        primitive = chosen.shipped.primitive
        if loss.after < min(loss.before, _meant_sureness(primitive)):
            return True
        matchers = [glob_matcher(glob) for glob in primitive.globs]
        missed = (paths.relative(file, self._plan.root) for file in loss.missed_files)
        return any(matches(file) for file in missed for matches in matchers)

    def _has_grown(self, path: str, body: Set[str]) -> bool:
        """Whether the text installed at `path` was an earlier, shorter version of `body`."""
        real = self._real(path)
        if real in self._lines_in_blocks:  # which may hold many primitives
            return self._lines_in_blocks[real] <= self._by_line.keys()
        return _is_mostly_in(body_lines_of(self._plan.tree.text(real) or "").keys(), body)

    def _is_for(self, chosen: Chosen, harness: str) -> bool:
        """A harness that is no target keeps what it gets, unless the targets were narrowed."""
        if chosen.targets is not None and harness not in chosen.targets:
            return False
        return harness in self._served or not self._drops_a_target

    def _was_imported(self, path: str, harness: str, before: Reach) -> bool:
        """Say whether the file came by an import in installed text that no source has now."""
        importers = {self._real(file) for file in before.importers(path)}
        hosts = importers & self._with_our_text
        texts = [one.shipped.primitive.body for one in self._chosen if self._is_for(one, harness)]
        texts += map(self._text_after, hosts - self._installed)
        imported = {path, *importers - hosts}
        return bool(hosts) and not any(may_import(text, f) for text in texts for f in imported)

    def _text_after(self, path: str) -> str:
        content = self._plan.current(self._real(path))
        return content.decode(errors="replace") if isinstance(content, bytes) else ""

    @cached_property
    def _installed(self) -> set[str]:
        return {paths.join(self._plan.root, name) for _, name, _ in self._old.owned_files()}

    @cached_property
    def _with_our_text(self) -> set[str]:
        return self._installed | self._lines_in_blocks.keys()

    @cached_property
    def _lines_in_blocks(self) -> dict[str, Set[str]]:
        hosts = (paths.join(self._plan.root, spot.file) for spot in self._old.blocks)
        texts = {host: self._plan.tree.text(host) or "" for host in hosts}
        return {host: lines_in_block(text, BLOCK_NAME).keys() for host, text in texts.items()}

    @cached_property
    def _imported_originals(self) -> set[str]:
        return {paths.join(self._plan.root, name) for name in self._old.files.get(PROJECT, ())}

    @cached_property
    def _wanted_files(self) -> set[bytes]:
        created = (p for p in self._plan.after if not self._plan.is_backup(p))
        contents = (self._plan.after[path] for path in created)
        return {content for content in contents if content and isinstance(content, bytes)}

    @cached_property
    def _bodies(self) -> list[tuple[Chosen, Set[str]]]:
        return [(one, lines_of(one.shipped.primitive.body).keys()) for one in self._chosen]

    @cached_property
    def _by_line(self) -> dict[str, list[tuple[Chosen, Set[str]]]]:
        found: dict[str, list[tuple[Chosen, Set[str]]]] = {}
        for holder in self._bodies:
            for words in holder[1]:
                found.setdefault(words, []).append(holder)
        return found


def _meant_sureness(primitive: Primitive) -> Sureness:
    if primitive.kind in TEXT_KINDS:
        return Sureness.SCOPED if primitive.globs else Sureness.ALWAYS
    is_offered = primitive.kind is Kind.SKILL and not primitive.is_manual
    return Sureness.ON_DEMAND if is_offered else Sureness.INVOKED
