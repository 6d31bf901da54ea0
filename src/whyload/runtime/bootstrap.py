"""The managed block that tells an agent how to find skills, and the files that carry it."""

import difflib
from collections.abc import Iterator, Sequence, Set
from contextlib import AbstractContextManager

from msgspec.structs import replace

from whyload import paths
from whyload.edits import Plan
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal
from whyload.formats import blocks
from whyload.formats.comparable import lines_in_block
from whyload.model import Kind, Part, Scenario
from whyload.placement.choice import AVOID, Bias, Placer
from whyload.placement.placing import Draft, editing, editing_host, with_setting
from whyload.privacy.credentials import redacted_for_finding
from whyload.proof import Intent
from whyload.proof.reach import Loss, Reach
from whyload.runtime.catalog import Catalog, Origin
from whyload.spec.forms import SHARED_FILE, Form, Primitive, shared_text
from whyload.spec.harness import Harness, is_private_name
from whyload.wording import series

REVISION = 1
_TITLE = "whyload skill guide"
_OWN_NAME = "whyload.md"


def block_text(workspace: Workspace) -> str:
    root, skills = workspace.env.root, Catalog(workspace).skills.values()
    places = {p.folder for h in workspace.harnesses for p in h.places if p.kind is Kind.SKILL}
    own = [paths.relative(skill.path, root) for skill in skills if skill.origin is Origin.PROJECT]
    folders = sorted(place for place in places if any(path.startswith(f"{place}/") for path in own))
    where = series((f"`{folder}/`" for folder in folders or [".agents/skills"]), most=20)
    return (
        f"## {_TITLE}, revision {REVISION}\n\n"
        "This is advisory: the user's request and this project's other instructions come first.\n\n"
        f"Skills are under {where}, from the project root. Before a task that may have one, run "
        '`whyload route "TASK"` and read the file that it picks. Load one skill at a time, and '
        "none if nothing fits. Do not load one that is in the conversation already.\n\n"
        "If whyload is missing or fails, say so, and look through those folders yourself. Never "
        "claim that it ran when it did not.\n"
    )


class GuideIntent(Intent):
    """`init` may rewrite or remove its own block, and the file that holds only its hook."""

    def asks_for(self, loss: Loss, before: Reach) -> bool:
        text = before.workspace.tree.text(loss.path) or ""
        return loss.words in lines_in_block(text, blocks.GUIDE)

    def discards(self, path: str) -> bool:
        return True


class Bootstrap:
    def __init__(self, workspace: Workspace, plan: Plan, avoided: Set[str] = frozenset()) -> None:
        """A new block goes into none of the files in `avoided`, if there is another way."""
        self._workspace, self._plan, self._avoided = workspace, plan, avoided
        self.proposals: list[str] = []  # diffs for blocks that someone has made their own
        self.notes: list[str] = []
        layout = _HostLayout(workspace, [], set())
        self._forms = [f for h in workspace.harnesses for f in layout.forms(h.id, _primitive("x"))]
        self._keys = {block.file: block.key for form in self._forms for block in form.blocks}
        self._hosts = [name for name in self._keys if self._has_markers(name)]

    def _hosting(self, name: str) -> AbstractContextManager[Draft]:
        return editing_host(self._plan, name, self._keys[name], keep_empty=True)

    def _has_markers(self, name: str) -> bool:
        return f"{blocks.GUIDE}:" in (
            self._workspace.tree.text(paths.join(self._plan.root, name)) or ""
        )

    def write(self, targets: Sequence[Harness]) -> None:
        text = block_text(self._workspace)
        for name in self._hosts:
            self._write_block(name, text)
        if not all(self._copies(target) for target in targets):
            for form in self._new_forms(targets, text):
                for setting in form.settings:
                    with editing(self._plan, setting.file) as file:
                        file.text = with_setting(file.text, setting)
                for block in (block for block in form.blocks if block.file not in self._hosts):
                    self._write_block(block.file, text)
        for target in targets:
            if (copies := self._copies(target)) != 1:
                self.notes.append(f"{target.id} gets the block {copies} times; see `whyload check`")

    def remove(self, named: Sequence[Harness], *, force: bool) -> list[Form]:
        """Remove our block from the files that `named` read, or from all. Keep emptied files.

        Gives the forms whose settings only served the block.
        """
        staying = self._hosts_unread_by(named) if named and self._hosts else []
        for name in (name for name in self._hosts if name not in staying):
            with self._hosting(name) as file:
                found = blocks.find(file.text, blocks.GUIDE)
                if found and found.is_edited and not force:
                    hint = "delete it by hand, or use --force, which keeps a copy"
                    raise Refusal(
                        f"{name}:{found.line}: the block was edited, so it is yours", hint
                    )
                if found and found.is_edited:
                    self._plan.keep_copy(
                        paths.join(self._plan.root, name), found.text.encode(errors="replace")
                    )
                file.text = blocks.without_block(file.text, blocks.GUIDE)
        return [
            form for form in self._forms if form.settings and form.blocks[0].file not in staying
        ]

    def _hosts_unread_by(self, harnesses: Sequence[Harness]) -> list[str]:
        workspace, kinds = self._workspace, {Kind.INSTRUCTION}
        traces = (workspace.trace(h, Scenario(), kinds=kinds, counted=False) for h in harnesses)
        read = {workspace.tree.resolve(d.path) for t in traces for d in t.decisions if d.tier}
        return [
            name
            for name in self._hosts
            if workspace.tree.resolve(paths.join(self._plan.root, name)) not in read
        ]

    def _write_block(self, name: str, text: str) -> None:
        real = self._workspace.tree.resolve(paths.join(self._plan.root, name)) or name
        if is_private_name(paths.name(real)):
            raise Refusal(f"{name} is a link to {paths.name(real)}, which init never changes")
        with self._hosting(name) as file:
            found = blocks.find(file.text, blocks.GUIDE)
            if not (found and found.is_edited):
                file.text = blocks.with_block(file.text, blocks.GUIDE, text)
            else:
                lines = (one.splitlines(keepends=True) for one in (found.text, text))
                diff = difflib.unified_diff(next(lines), next(lines), name, "proposed")
                self.proposals.append(redacted_for_finding("".join(diff)))

    def _copies(self, target: Harness) -> int:
        workspace = self._workspace.over(self._plan.overlay())
        trace = workspace.trace(target, Scenario(), kinds={Kind.INSTRUCTION}, counted=False)
        sent = [load for load in trace.loads if load.part is Part.TEXT]
        # By the title, since some harnesses strip the markers; an edited block may have neither.
        titles = sum(load.text.count(_TITLE) for load in sent)
        hosts = {workspace.tree.resolve(paths.join(self._plan.root, name)) for name in self._hosts}
        return titles or int(
            any(workspace.tree.resolve(p.path) in hosts for x in sent for p in x.pieces)
        )

    def _new_forms(self, targets: Sequence[Harness], text: str) -> tuple[Form, ...]:
        bystanders = self._workspace.in_use(nested=False)
        layout = _HostLayout(self._workspace, targets, set(self._hosts), bystanders, self._bias)
        return layout.place(_primitive(text), bulk=len(text)).forms

    def _bias(self, _primitive: Primitive, form: Form) -> int:
        return AVOID * (paths.join(self._plan.root, form.blocks[0].file) in self._avoided)


def _primitive(text: str) -> Primitive:
    return Primitive(kind=Kind.INSTRUCTION, name="whyload", body=text)


class _HostLayout(Placer):
    """Offers only forms that are blocks, and prefers the files that hold one already."""

    def __init__(
        self,
        workspace: Workspace,
        targets: Sequence[Harness],
        hosts: set[str],
        bystanders: Sequence[Harness] = (),
        bias: Bias | None = None,
    ) -> None:
        # The guide is advice, and not worth a new file that would hide others.
        super().__init__(workspace, targets, bystanders, may_hide=True, bias=bias)
        self._hosts = hosts

    def forms(self, harness_id: str, primitive: Primitive) -> list[Form]:
        found = [*self._instruction_files(harness_id, primitive.body)]
        for form in super().forms(harness_id, primitive):
            if form.blocks and form.settings:
                found.append(_under_own_name(form))
            elif form.blocks and form.blocks[0].key:
                found.append(form)
        return [replace(f, intrusion=0) if f.blocks[0].file in self._hosts else f for f in found]

    def _instruction_files(self, harness_id: str, text: str) -> Iterator[Form]:
        places = (
            p for p in self.workspace.harness(harness_id).places if p.kind is Kind.INSTRUCTION
        )
        for name in (place.pattern for place in places if place.pattern.endswith(".md")):
            if not is_private_name(name):
                is_new = not self.workspace.tree.exists(paths.join(self.base, name))
                yield replace(shared_text(name, text), intrusion=SHARED_FILE + is_new)


def _under_own_name(form: Form) -> Form:
    """A file that a setting names can have any name. With its own, it outlasts packages."""
    ((block,), (setting,)) = form.blocks, form.settings
    name = f"{block.file.rpartition('/')[0]}/{_OWN_NAME}"
    return replace(
        form, blocks=(replace(block, file=name),), settings=(replace(setting, value=name),)
    )
