"""Files of servers or hooks in a harness's own folder, under a name that it does not read."""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.formats.settings import parse_lenient_json, parse_or_empty, parse_toml
from whyload.mechanisms import locations
from whyload.mechanisms.locations import Folders, Location
from whyload.mechanisms.near_misses import NearMisses
from whyload.mechanisms.stray_tables import kind_held
from whyload.model import Candidate, Cause, Code, Kind, Problem
from whyload.regexes import regex
from whyload.runs.run import Run
from whyload.wording import nearest

# Names that people guess. Any other may be a backup, a template or the argument of a flag.
_GUESSED = regex(
    r"\.?(?:configs?|settings?|hooks?|servers|mcps?(?:[-_.]?(?:config|servers|settings))?)"
    r"\.(?:json[c5]?|toml)",
    re.IGNORECASE,
)


def report_stray_files(run: Run) -> None:
    """Only a harness whose servers were seen to start is known well enough for this."""
    if not run.harness.servers or not run.harness.servers.starting:
        return
    own = paths.child(run.env.cwd, f".{run.harness.id}")
    for folder in dict.fromkeys([run.use(Folders).personal, own]):
        for name in filter(_GUESSED.fullmatch, run.tree.listing(folder)):
            path = paths.child(folder, name)
            if path not in run.parsed and not run.ledger.at(path):
                _judge(run, path, in_project=folder == own)


def _judge(run: Run, path: str, *, in_project: bool) -> None:
    parse = parse_toml if path.endswith(".toml") else parse_lenient_json
    if not (kind := kind_held(run, parse_or_empty(run.tree.text(path), parse))):
        return
    homes = list(_homes(run, kind, in_project))
    if not homes or any(paths.name(home) == paths.name(path) for home in homes):
        return  # the name is right, so something else keeps the file out
    candidate, noun = Candidate(path, kind), "servers" if kind is Kind.MCP else "hooks"
    home = next(iter(nearest(path, homes) or homes))
    is_movable = paths.suffix(home) == paths.suffix(path) and not run.tree.exists(home)
    reason = f"it reads no file of this name, so the {noun} in it do nothing"
    fix = f"move {'it' if is_movable else f'its {noun}'} to {run.show(home)}"
    own = run.use(NearMisses).why_unread(candidate)
    own = own if own and own.code is Code.MISPLACED else None
    run.reject(candidate.item, own or Problem(Code.MISPLACED, reason, fix, (Cause(path),)))


def _homes(run: Run, kind: Kind, in_project: bool) -> Iterator[str]:
    """Yield the project's or the user's files from which the harness takes that kind."""
    harness = run.harness
    declared = harness.servers if kind is Kind.MCP else harness.hooks
    places: list[Location] = list(declared.files if declared else ())
    if declared and declared.in_settings and harness.settings:
        places += harness.settings.files
    alike = (one for one in places if one.anchor.in_project == in_project)
    for spot in locations.spots(run, alike):
        top = run.env.root if in_project else run.use(Folders).personal
        if "*" not in spot.path and paths.is_within(spot.path, top):
            yield spot.path
