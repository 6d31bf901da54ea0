"""Why a harness does not read a file that lies outside the project.

Where it can, this asks the harness's own session: would it load the file without that variable,
or in a launch over there?
"""

from msgspec.structs import replace

from whyload import paths
from whyload.engine.play import play
from whyload.engine.whereabouts import shown_folder, whereabouts
from whyload.harnesses import outlines
from whyload.mechanisms import locations
from whyload.mechanisms.locations import HOME, PERSONAL, Folders, Location
from whyload.model import (
    SETTINGS_KINDS,
    Candidate,
    Cause,
    Code,
    Decision,
    Environment,
    Kind,
    Problem,
    Scenario,
)
from whyload.runs.naming import PLURALS
from whyload.runs.run import Run
from whyload.spec.harness import Harness
from whyload.spec.outline import Outline
from whyload.wording import series

_SHARED_FOLDER = ".agents"


def moved_away(run: Run, candidate: Candidate) -> Problem | None:
    """Report a personal file that would load, were it not for a variable that moves their home."""
    env = run.env
    if not paths.is_within(candidate.path, env.home):
        return None
    for name in (name for name in run.harness.home_variables if env.variables.get(name)):
        others = {other: value for other, value in env.variables.items() if other != name}
        if _arrival(run, candidate, replace(env, variables=others)):
            folder = run.show(run.use(Folders).named_by(name) or "")
            reason = f"{name} is set to {folder}, which takes the place of the folder that holds it"
            fix = f"unset {name}, or move it to the same place below {folder}"
            return Problem(Code.NOT_READ, reason, fix, (Cause(candidate.path),))
    return None


def launch_that_finds(run: Run, candidate: Candidate) -> tuple[str, Decision] | None:
    """Return the file's own folder and what a launch there makes of it, if that is to load it."""
    env, folder = run.env, candidate.owner
    # To a launch in the home folder, every personal file is a project's.
    if not folder or paths.is_within(env.home, folder) or _personal_folder(run, candidate.path):
        return None
    there = replace(env, cwd=folder, root=run.tree.find_up(folder) or folder)
    return (folder, found) if (found := _arrival(run, candidate, there)) else None


def _arrival(run: Run, candidate: Candidate, env: Environment) -> Decision | None:
    there = Run(run.harness, run.tree, env, Scenario(model=run.scenario.model))
    play(run.harness, there)
    decision = there.ledger.best(candidate.path)
    return decision if decision and decision.tier else None


def out_of_reach(run: Run, candidate: Candidate, folder: str, own: Problem | None) -> Problem:
    """Report a file that a launch in `folder` finds. `own` is the harness's account."""
    env = run.env
    here, there = shown_folder(env, env.cwd), shown_folder(env, folder)
    where = whereabouts(run.tree, env, folder) or "outside the project"
    reason = f"it is {where}: a launch in {here} never finds it; a launch in {there} does"
    fix = f"start the agent in {there}, or copy it into the project"
    # Of a file above the root, a harness knows which setting or rule ends its search.
    known = own if own and paths.is_within(env.root, folder) else None
    causes = dict.fromkeys([Cause(candidate.path), *(known.causes if known else ())])
    return Problem(Code.LAUNCH_FOLDER, reason, fix, tuple(causes), known.fact if known else None)


def in_personal_folder(run: Run, candidate: Candidate) -> Problem | None:
    """Report a file in some harness's personal folder, with the places that would count."""
    home, harness, plural = run.env.home, run.harness, PLURALS[candidate.kind]
    is_loose = candidate.owner == home == paths.parent(candidate.path)
    if not (found := (home, None) if is_loose else _personal_folder(run, candidate.path)):
        return None
    folder, holder = found
    spots = [spot.path for spot in locations.spots(run, _personal(harness, candidate.kind))]
    is_own = holder is not None and holder.id == harness.id
    # Deep in its own folder lie caches and state, of which the declared places say nothing.
    is_deep = paths.relative(candidate.path, folder).count("/") > 1 and not candidate.owner
    is_placed = any(paths.is_within(candidate.path, spot) for spot in spots)
    if is_placed and candidate.kind is Kind.RESOURCE:
        reason = "it is in a personal skills folder, where only a SKILL.md makes a skill"
        return Problem(Code.NOT_READ, reason, "name it in a SKILL.md beside it")
    if is_placed or (is_own and is_deep):
        return None
    whose = f"the personal folder of {holder.name}" if holder else "which several agents share"
    where = f"it is in {run.show(folder)}/, {'its personal folder' if is_own else whose}"
    if is_loose:
        above = whereabouts(run.tree, run.env, home)
        where = "it is directly in the home folder" + (f", {above}" if above else "")
    if not spots:
        fix = "put its text in a file of the project"
        return Problem(Code.NOT_READ, f"{where}, and it reads no personal {plural}", fix)
    shown = series(map(run.show, spots), most=4)
    reason = f"{where}, but its personal {plural} come from {shown} only"
    is_file = candidate.kind in (Kind.INSTRUCTION, Kind.SETTINGS)
    usual = run.show(spots[0])
    fix = f"put what it needs in {usual}" if is_file else f"put it, or a link to it, in {usual}/"
    return Problem(Code.NOT_READ, reason, fix)


def _personal(harness: Harness, kind: Kind) -> list[Location]:
    declared: tuple[Location, ...] = ()
    if kind is Kind.INSTRUCTION:
        declared = harness.instructions.personal
    elif (kind := Kind.SKILL if kind is Kind.RESOURCE else kind) in harness.collections:
        declared = harness.collections[kind].roots
    elif harness.settings and kind in SETTINGS_KINDS:
        declared = harness.settings.files
    own = (location for location in declared if location.anchor in (HOME, PERSONAL))
    return sorted(own, key=lambda location: not location.is_usual)


def _personal_folder(run: Run, path: str) -> tuple[str, Outline | None] | None:
    """Find the personal folder that holds `path`, and whose it is."""
    env = run.env
    options: list[tuple[str | None, Outline | None]] = []
    for harness in (Outline.of(run.harness), *outlines()):
        if home := harness.home:
            moved = run.use(Folders).named_by(home.folder_variable)
            options += [(moved, harness), (paths.child(env.home, home.folder), harness)]
    options.append((paths.child(env.home, _SHARED_FOLDER), None))
    return next(((at, whose) for at, whose in options if at and paths.is_within(path, at)), None)
