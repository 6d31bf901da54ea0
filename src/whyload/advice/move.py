"""Plan the move of one section to another home, and prove that no harness loses it."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from whyload import paths
from whyload.advice import obstacles
from whyload.advice.homes import Home
from whyload.advice.move_intent import MoveIntent, reads_any
from whyload.advice.sections import Section, lines_of, sections
from whyload.edits import Plan
from whyload.edits.plan import content_at
from whyload.engine.checkouts import with_personal_notes
from whyload.engine.pointers import Style, pointers
from whyload.engine.workspace import Workspace
from whyload.errors import Refusal, WhyloadError
from whyload.formats import comparable
from whyload.formats.frontmatter import BOM
from whyload.formats.lines import line_end
from whyload.model import Kind, Tier
from whyload.packages.handover import hand_over
from whyload.packages.status import owners
from whyload.placement.choice import Placement, Placer
from whyload.placement.placing import editing, place
from whyload.placement.verify import Shortfall, Verifier
from whyload.proof import Proof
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


class Move(Struct, frozen=True, kw_only=True):
    section: Section
    home: Home
    name: str
    globs: tuple[str, ...] = ()
    description: str = ""


class PlannedMove(Struct, frozen=True):
    proof: Proof
    shortfalls: list[Shortfall]
    stranded_links: list[str]


def plan_move(workspace: Workspace, move: Move, harnesses: Sequence[Harness]) -> PlannedMove:
    obstacles.check_source(workspace, move.section, move.home)
    obstacles.check_home(workspace, move.section, move.home, move.name)
    if move.globs:
        meant = Verifier(workspace, workspace.env.root).meant_files(_primitive(move))
        obstacles.check_scope(workspace, move.section, move.globs, meant)
    plan, everyone = (
        Plan(workspace.tree, workspace.env.root),
        [*harnesses, *workspace.maybe_in_use()],
    )
    before = {harness.id: Reach(workspace, harness) for harness in everyone}
    parts = [move.section] if move.home is Home.DELETE else _with_copies(workspace, move, before)
    for section in parts:
        _cut_out(plan, section, _pointer(move))
    placement = None
    if move.home is not Home.DELETE:
        placement = _layout(workspace, plan, parts, harnesses, before).place(_primitive(move))
        _check_room(workspace, placement)
        place(plan, [_not_yet_written(plan, form, move.section) for form in placement.forms])
        _keep_as_private(plan, move.section, placement)
        hand_over(workspace, plan, (one for form in placement.forms for one in form.settings))
    proof = Proof(workspace, plan, MoveIntent(plan, move.section.text, move.home, harnesses))
    proof.check()
    after = [Reach(proof.after, harness) for harness in harnesses]
    _check_kept(move, after)
    verifier, traces = Verifier(proof.after, plan.root), [reach.trace for reach in after]
    shortfalls = list(verifier.shortfalls(placement, traces)) if placement else []
    return PlannedMove(proof, shortfalls, _stranded_links(workspace, move))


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


def _stranded_links(workspace: Workspace, move: Move) -> list[str]:
    """The section's relative links, which start from its old folder and move unchanged."""
    section, folder = move.section, paths.parent(move.section.path)
    links = [p.written for p in pointers(section.path, section.text) if p.style is Style.LINK]
    definitions = map(obstacles.LINK_DEFINITION.match, lines_of(section.text))
    links += [definition[2] for definition in definitions if definition]
    found = (
        link
        for link in links
        if not link.startswith("/") and workspace.tree.exists(paths.join(folder, link))
    )
    return [] if move.home is Home.DELETE else list(dict.fromkeys(found))


def _primitive(move: Move) -> Primitive:
    return Primitive(
        kind=_KINDS[move.home],
        name=move.name,
        body=move.section.text.removeprefix(BOM).replace("\r\n", "\n").rstrip("\n") + "\n",
        description=move.description,
        globs=move.globs,
        is_manual=move.home is Home.PROMPT,
    )


def _pointer(move: Move) -> str:
    if move.home is not Home.SKILL:
        return ""
    # With no heading it would become part of the section above, and move when that does.
    heading = f"{'#' * move.section.level} {move.section.title}\n" if move.section.level else ""
    return f"{heading}Use the `{move.name}` skill."


def _with_copies(workspace: Workspace, move: Move, before: dict[str, Reach]) -> list[Section]:
    """The section, and its twins in other vendors' files, which would otherwise arrive twice."""
    tree, section = workspace.tree, move.section
    standing = {
        tree.resolve(decision.path) or decision.path
        for reach in before.values()
        for decision in reach.trace.decisions
        if decision.tier is Tier.ALWAYS and decision.kind in (Kind.INSTRUCTION, Kind.RULE)
    }
    others = standing - workspace.unshared(standing) - {tree.resolve(section.path)}
    others -= owners(workspace).keys()
    twins = (s for path in sorted(others) for s in sections(path, tree.text(path) or ""))
    words = _words(section)
    alike = (s for s in twins if _words(s) == words)
    return [
        section,
        *{s.path: s for s in alike if not obstacles.overlaps_block(workspace, s)}.values(),
    ]


def _words(section: Section) -> list[str]:
    """With their punctuation, since only a true copy may go. The heading's depth may differ."""
    return section.text.lstrip(f"{BOM}#").split()


def _cut_out(plan: Plan, section: Section, pointer: str) -> None:
    if plan.tree.resolve(section.path) in plan.after:
        return  # it is a hard link to a file that has been cut
    name = paths.relative(section.path, plan.root)
    with editing(plan, name, keep_empty=True) as file:
        lines = lines_of(file.text)
        if "".join(lines[section.start - 1 : section.end]) != section.text:
            raise WhyloadError(f"{name} is not valid UTF-8 in that section", "save it as UTF-8")
        end = line_end(file.text)
        left = BOM if section.text.startswith(BOM) else ""
        if pointer:
            left += pointer.replace("\n", end) + end * (2 if section.end < len(lines) else 1)
        file.text = "".join([*lines[: section.start - 1], left, *lines[section.end :]])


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


def _check_room(workspace: Workspace, placement: Placement) -> None:
    root, show = workspace.env.root, workspace.env.display
    for name, data in (file for form in placement.forms for file in form.files.items()):
        path = paths.join(root, name)
        # A move that was interrupted may have written it.
        if workspace.tree.entry(path) and content_at(workspace.tree, path) != data:
            raise Refusal(f"{name} exists already", "choose another name with --name")
    written = [paths.join(root, name) for form in placement.forms for name in form.paths]
    if ignored := workspace.unshared(written):
        message = (
            f"git ignores {series(map(show, sorted(ignored)))}: colleagues would lose the text"
        )
        raise Refusal(message, "stop ignoring it, or leave its harness out with --harness")
    if placement.forms and not any(d.is_as_meant for d in placement.deliveries.values()):
        message = f"{series(placement.deliveries)} would load it on every request all the same"
        raise Refusal(message, "a skill saves tokens in every harness")


def _check_kept(move: Move, after: list[Reach]) -> None:
    """The proof covers what harnesses get, and a section may hold lines that none of them gets."""
    moved = comparable.lines_of(move.section.text).keys()
    kept = {line for reach in after for line in reach.by_line}
    if move.home is Home.DELETE and not moved <= kept:
        raise Refusal("some of its lines stand nowhere else", "move it, or delete it by hand")
    if move.home is not Home.DELETE and moved.isdisjoint(kept):
        raise Refusal(f"no harness in use would take it as a {move.home}", "choose another home")
