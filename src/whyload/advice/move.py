"""Plan the moves of sections to other homes, and prove that no harness loses them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice import obstacles
from whyload.advice.cutting import Cut, Line, anchors_by_old_line, cut_out, cuts_for, text_of
from whyload.advice.documents import document_lines, pointer_line
from whyload.advice.homes import Home, Move
from whyload.advice.links import Place, Relinker, anchors_of, link_to
from whyload.advice.move_intent import MoveIntent, lines_in, reads_any
from whyload.advice.sections import Section, lines_of
from whyload.advice.twins import twins_of
from whyload.edits import Plan
from whyload.edits.plan import content_at
from whyload.engine.checkouts import with_personal_notes
from whyload.engine.survey import files_in
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal, WhyloadError
from whyload.formats.frontmatter import BOM
from whyload.formats.lines import line_end
from whyload.formats.outline import body_of
from whyload.model import TEXT_KINDS, Kind, Tier
from whyload.packages.handover import hand_over
from whyload.packages.status import owners
from whyload.placement.choice import Placement, Placer
from whyload.placement.placing import appended, editing, place
from whyload.placement.verify import Shortfall, Verifier
from whyload.proof import Proof
from whyload.proof.naming import mentions
from whyload.proof.reach import Reach
from whyload.spec.forms import Form, Primitive
from whyload.spec.harness import Harness
from whyload.wording import series

_KINDS = {
    Home.RULE: Kind.RULE,
    Home.SKILL: Kind.SKILL,
    Home.PROMPT: Kind.PROMPT,
    Home.AGENT: Kind.AGENT,
}
_MARKDOWN = (".md", ".mdc", ".mdx", ".markdown")


class PlannedMoves(Struct, frozen=True):
    proof: Proof
    shortfalls: list[Shortfall]


class _Step(Struct, frozen=True):
    """One move, with its cuts: those of its section first, and then those of its twins."""

    move: Move
    cuts: list[Cut]
    placement: Placement | None = None


def plan_moves(
    workspace: Workspace, moves: Sequence[Move], harnesses: Sequence[Harness]
) -> PlannedMoves:
    """Make one plan of all the moves, and raise a refusal unless it passes the proof."""
    for move in moves:
        _check(workspace, move)
    plan = Plan(workspace.tree, workspace.env.root)
    before = {one.id: Reach(workspace, one) for one in (*harnesses, *workspace.maybe_in_use())}
    steps = _steps(workspace, moves, before)
    left = _cut(plan, steps)
    steps = list(_placed(workspace, plan, steps, harnesses, before))
    changed = _changed_anchors(workspace, steps, left)
    relinker = Relinker(workspace.tree, plan.root, changed)
    _relink_others(workspace, plan, relinker, {anchor.path for anchor in changed})
    for step in steps:
        _write(workspace, plan, step, relinker)
    _drop_emptied(workspace, plan, steps)
    leaving = [(_leaving(workspace, step.move), step.move.home) for step in steps]
    proof = Proof(workspace, plan, MoveIntent(plan, leaving, harnesses))
    proof.check()
    reaches = [proof.reaches(harness) for harness in harnesses]
    paged = {line for text, home in leaving if home is Home.DOCUMENT for line in lines_in(text)}
    for step in steps:
        _check_kept(workspace, step, reaches, paged)
    verifier, traces = Verifier(proof.after, plan.root), [new.trace for _, new in reaches]
    placements = (step.placement for step in steps if step.placement)
    return PlannedMoves(proof, [s for one in placements for s in verifier.shortfalls(one, traces)])


def _check(workspace: Workspace, move: Move) -> None:
    for section in (move.section, *move.further):
        obstacles.check_source(workspace, section, move.home)
    obstacles.check_home(workspace, move.section, move.home, move.name)
    if move.globs:
        meant = Verifier(workspace, workspace.env.root).meant_files(_primitive(move))
        obstacles.check_scope(workspace, move.section, move.globs, meant)


def _steps(workspace: Workspace, moves: Sequence[Move], before: dict[str, Reach]) -> list[_Step]:
    """Plan each move with the section's copies in other files, which would else arrive twice."""
    tree = workspace.tree
    standing = {
        tree.resolve(decision.path) or decision.path
        for reach in before.values()
        for decision in reach.trace.decisions
        if decision.tier is Tier.ALWAYS and decision.kind in TEXT_KINDS
    }
    others = sorted(standing - workspace.unshared(standing) - owners(workspace).keys())
    named = [(part, move.home) for move in moves for part in (move.section, *move.further)]
    steps, taken = list[_Step](), set[tuple[str, int, Home]]()
    for move in moves:
        if (move.section.path, move.section.start, move.home) in taken:
            continue  # it was named twice, or is the twin of an earlier one
        has_twins = move.home is not Home.DELETE and not move.by_import
        twins = twins_of(tree, move.section, others) if has_twins else []
        twins = [twin for twin in twins if not _is_spoken_for(twin, move.home, named)]
        taken |= {(section.path, section.start, move.home) for section in (move.section, *twins)}
        steps.append(_Step(move, cuts_for(workspace, move, twins)))
    return steps


def _is_spoken_for(twin: Section, home: Home, named: list[tuple[Section, Home]]) -> bool:
    """Say whether another move, which is not the same one again, takes some of the twin."""
    others = (
        part for part, to in named if (part.start, part.end, to) != (twin.start, twin.end, home)
    )
    return any(map(twin.overlaps, others))


def _cut(plan: Plan, steps: Sequence[_Step]) -> dict[str, list[Line]]:
    by_file: defaultdict[str, list[Cut]] = defaultdict(list)
    for cut in (cut for step in steps for cut in step.cuts):
        by_file[cut.section.path].append(cut)
    # A file that the plan has changed already is a hard link to one that has been cut.
    return {p: cut_out(plan, p, cuts) for p, cuts in by_file.items() if p not in plan.after}


def _placed(
    workspace: Workspace,
    plan: Plan,
    steps: Sequence[_Step],
    harnesses: Sequence[Harness],
    before: dict[str, Reach],
) -> Iterator[_Step]:
    """Choose the forms of each move in turn, beside those of the moves before it."""
    draft = Plan(plan.tree, plan.root)
    draft.extend(plan)
    for step in steps:
        if step.move.home not in _KINDS:
            yield step
            continue
        parts = [cut.section for cut in step.cuts]
        placement = _layout(workspace, draft, parts, harnesses, before).place(_primitive(step.move))
        place(draft, placement.forms)
        yield replace(step, placement=placement)


def _changed_anchors(
    workspace: Workspace, steps: Sequence[_Step], left: dict[str, list[Line]]
) -> dict[Place, Place]:
    """Say where each anchor of the files that were cut is afterwards, if it is elsewhere."""
    now: dict[tuple[str, int], Place] = {}
    for step in steps:
        home, section = _new_file(workspace, step), step.move.section
        lines = enumerate(lines_of(section.text), section.start)
        is_page = step.move.home is Home.DOCUMENT
        anchors = anchors_by_old_line(document_lines(section) if is_page else list(lines))
        for part in (cut.section for cut in step.cuts if home):
            old = anchors_of(workspace.tree.text(part.path) or "")
            for line in (line for line in old if part.start <= line <= part.end):
                is_same = step.move.home is Home.DELETE
                new = None if is_same else anchors.get(line - part.start + section.start)
                now[part.path, line] = Place(home, new or old[line])
    for path, kept in left.items():
        now |= {(path, line): Place(path, name) for line, name in anchors_by_old_line(kept).items()}
    was = {
        (path, line): Place(path, anchor)
        for path in left
        for line, anchor in anchors_of(workspace.tree.text(path) or "").items()
    }
    return {was[key]: now[key] for key in was if now.get(key, was[key]) != was[key]}


def _new_file(workspace: Workspace, step: _Step) -> str:
    """Return the file in which a reader finds the text afterwards, or an empty string."""
    forms = step.placement.forms if step.placement else ()
    names = (name for form in forms for name in (*form.files, *(b.file for b in form.blocks)))
    pages = (paths.join(workspace.env.root, name) for name in names if name.endswith(_MARKDOWN))
    return step.move.document or next(pages, "")


def _relink_others(workspace: Workspace, plan: Plan, relinker: Relinker, cut: set[str]) -> None:
    """Mend the links to the anchors of the files that were `cut`, in all of the project's pages."""
    if not cut:
        return
    tree, installed = workspace.tree, owners(workspace)
    pages = (file for file in files_in(tree, workspace.survey.folders) if file.endswith(_MARKDOWN))
    linking = {
        file for file in pages if not tree.is_link(file) and ".md#" in (tree.text(file) or "")
    }
    for path in sorted((linking | cut) - installed.keys()):
        with suppress(WhyloadError), editing(plan, paths.relative(path, plan.root)) as file:
            file.text = relinker.relinked(file.text, path, path)


def _write(workspace: Workspace, plan: Plan, step: _Step, relinker: Relinker) -> None:
    move, source = step.move, step.move.section
    if step.placement:
        forms = [_relinked(plan, form, source, relinker) for form in step.placement.forms]
        placement = replace(step.placement, forms=tuple(forms))
        _check_room(workspace, plan, {n: d for form in forms for n, d in form.files.items()})
        _check_use(workspace, placement)
        place(plan, [_not_yet_written(plan, form, source) for form in forms])
        _keep_as_private(plan, source, placement)
        hand_over(workspace, plan, (one for form in forms for one in form.settings))
    elif move.home is Home.DOCUMENT and move.document and not move.by_import:
        text = relinker.relinked(text_of(document_lines(source)), source.path, move.document)
        data = text.replace("\r\n", "\n").replace("\n", line_end(source.text)).encode()
        _check_room(workspace, plan, {paths.relative(move.document, plan.root): data})
        _check_shared(workspace, [move.document])
        plan.set(move.document, data, origin=source.path)


def _relinked(plan: Plan, form: Form, source: Section, relinker: Relinker) -> Form:
    """A link in a page starts from the page's folder, and one in a setting from the root."""

    def relinked(text: str, name: str) -> str:
        new = paths.join(plan.root, name if name.endswith(_MARKDOWN) else paths.name(name))
        return relinker.relinked(text, source.path, new, only=source.text)

    files = {name: relinked(data.decode(), name).encode() for name, data in form.files.items()}
    blocks = (replace(block, text=relinked(block.text, block.file)) for block in form.blocks)
    return replace(form, files=files, blocks=tuple(blocks))


def _drop_emptied(workspace: Workspace, plan: Plan, steps: Sequence[_Step]) -> None:
    """Delete a file that was only a copy. If others name it, it points to the original."""
    for move in (step.move for step in steps if step.move.home is Home.DELETE):
        path = move.section.path
        name = paths.relative(path, plan.root)
        with editing(plan, name, keep_empty=True) as file:
            left = body_of(file.text).strip()
        if not move.document or "\n" in left or (left and not left.startswith("#")):
            continue
        trial = Plan(plan.tree, plan.root)
        trial.extend(plan)
        trial.set(path, None)
        if left or mentions(workspace, trial.overlay(), trial, [path]):
            link = f"[{paths.relative(move.document, plan.root)}]({link_to(move.document, path)})"
            with editing(plan, name) as file:
                file.text = appended(file.text.rstrip(), f"The instructions are in {link}.")
        else:
            plan.set(path, None)


def _keep_as_private(plan: Plan, source: Section, placement: Placement) -> None:
    """Make each new file that takes the text no more readable than the file that it leaves."""
    for form in placement.forms:
        for name in (*form.files, *(block.file for block in form.blocks)):
            path = plan.tree.landing_place(paths.join(plan.root, name))
            if path in plan.after and plan.action(path) == "create":
                plan.origins[path] = source.path


def _layout(
    workspace: Workspace,
    plan: Plan,
    parts: list[Section],
    harnesses: Sequence[Harness],
    before: dict[str, Reach],
) -> Placer:
    """Serve the harnesses that get the section now, and as surely as they get it now."""
    sources = {workspace.tree.resolve(part.path) or part.path for part in parts}
    everyone = list(map(workspace.harness, before))
    strangers = [one for one in everyone if not reads_any(before[one.id], sources)]
    served = [harness for harness in harnesses if harness not in strangers]
    colleagues = (Reach(c.of(workspace), one) for one in served for c in with_personal_notes(one))
    may_hide = not any(reads_any(reach, sources) for reach in colleagues)
    cut = workspace.over(plan.overlay())
    return Placer(cut, served, everyone, excluded=strangers, may_hide=may_hide)


def _primitive(move: Move) -> Primitive:
    return Primitive(
        kind=_KINDS[move.home],
        name=move.name,
        body=move.section.text.removeprefix(BOM).replace("\r\n", "\n").rstrip("\n") + "\n",
        description=move.description,
        globs=move.globs,
        is_manual=move.home is Home.PROMPT,
    )


def _not_yet_written(plan: Plan, form: Form, source: Section) -> Form:
    """Leave as it is each file to which an interrupted move has appended its block."""
    tree, missing = plan.tree, []
    for block in form.blocks:
        host = tree.resolve(paths.join(plan.root, block.file))
        text = (host and tree.text(host)) or ""
        is_written = text.replace("\r\n", "\n").rstrip().endswith(block.text.strip())
        if host and is_written and host != tree.resolve(source.path):
            plan.set(host, content_at(tree, host))
        else:
            missing.append(block)
    return replace(form, blocks=tuple(missing))


def _check_room(workspace: Workspace, plan: Plan, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        path = paths.join(plan.root, name)
        if workspace.tree.landing_place(path) in plan.after and plan.current(path) != data:
            raise Refusal(f"two of the moves would write {name}", "move one of them with --name")
        # A move that was interrupted may have written it.
        if workspace.tree.entry(path) and content_at(workspace.tree, path) != data:
            raise Refusal(f"{name} exists already", "choose another name with --name")


def _check_shared(workspace: Workspace, written: list[str]) -> None:
    if ignored := workspace.unshared(written):
        shown = series(map(workspace.env.display, sorted(ignored)))
        message = f"git ignores {shown}: colleagues would lose the text"
        raise Refusal(message, "stop ignoring it, or leave its agent out with --harness")


def _check_use(workspace: Workspace, placement: Placement) -> None:
    names = (name for form in placement.forms for name in form.paths)
    _check_shared(workspace, [paths.join(workspace.env.root, name) for name in names])
    if placement.forms and not any(d.is_as_meant for d in placement.deliveries.values()):
        message = f"{series(placement.deliveries)} would load it on every request all the same"
        raise Refusal(message, "a skill or a document saves tokens in every agent")


def _leaving(workspace: Workspace, move: Move) -> str:
    """Return the text that the move takes out of every request."""
    imported = workspace.tree.text(move.document or "") if move.by_import else None
    return "\n".join([imported or "", *(part.text for part in (move.section, *move.further))])


def _check_kept(
    workspace: Workspace, step: _Step, reaches: list[tuple[Reach, Reach]], paged: set[str]
) -> None:
    """The proof covers what harnesses get, and a section may hold lines that none of them gets.

    `paged` are the lines that go to documents.
    """
    move = step.move
    moved = lines_in(_leaving(workspace, move)).keys()
    kept = {line for _, new in reaches for line in new.by_line}
    if move.home is Home.DELETE and not moved <= kept | paged:
        raise Refusal("some of its lines stand nowhere else", "move it, or delete it by hand")
    if move.home in _KINDS and moved.isdisjoint(kept):
        raise Refusal(f"no agent in use would take it as a {move.home}", "choose another home")
    if move.home is Home.DOCUMENT and move.document:
        pointer = pointer_line(
            move.description, move.document, move.section.path, workspace.env.root
        )
        rules = lines_in(text_of(step.cuts[0].left)).keys() & moved
        for old, new in reaches:
            needed = rules & old.by_line.keys()
            # One that still has the text, in a copy of its own, needs no pointer.
            loses = moved <= old.by_line.keys() and not moved <= new.by_line.keys()
            needed |= lines_in(pointer).keys() if loses else set()
            if not needed <= new.by_line.keys():
                message = f"{old.trace.harness} would cut the pointer to the document off"
                raise Refusal(message, "move an earlier section too")
