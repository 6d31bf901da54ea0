"""The format of a recorded case: read one, lay it out, and say what a run of it showed."""

import base64
import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.tokens import TokenCounter
from whyload.model import Environment, Scenario, Step, StepKind, Trace
from whyload.probe.box import Files, base_variables, lay_out, matching
from whyload.probe.installed import Installed, Recording
from whyload.probe.mirror import relocated
from whyload.regexes import regex
from whyload.tree import READ_LIMIT, DiskTree, Entry, Link, MemoryTree

FORMAT = 1
CANARY = regex(r"CANARY-([A-Z0-9]+)")
BOX = "{box}"

RECORDED_IN = "/box"
_MAX_BYTES = 8 * READ_LIMIT

# The canaries that were new in each request, by thread and step.
Arrivals = dict[tuple[str, int], list[str]]


class Size(Struct, frozen=True):
    """All that one request shows the model, tools included."""

    characters: int
    tokens: int


class Observed(Struct, frozen=True, omit_defaults=True):
    version: str
    arrivals: list[list[str]]
    absent: list[str] = []
    children: dict[int, list[str]] = {}
    sizes: list[Size] = []  # of the main thread's requests; older cases have none

    def by_request(self) -> Arrivals:
        found = {("main", step): names for step, names in enumerate(self.arrivals)}
        return found | {("child", step): names for step, names in self.children.items()}


class Case(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    harness: str
    about: str = ""
    files: dict[str, Any]
    git: list[str] = msgspec.field(default_factory=lambda: ["repo"])
    cwd: str = "repo"
    env: dict[str, str] = {}
    prompt: str = ""
    steps: list[str] = []
    unordered: bool = False
    interactive: bool = False
    observed: Observed | None = None


def read_case(file: Path) -> Case:
    try:
        return case_of(json.loads(file.read_bytes()))
    except OSError as error:
        raise WhyloadError(f"{file} cannot be read: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise WhyloadError(f"{file} is not a usable case: {error}") from error


def case_of(document: Any) -> Case:
    """Raises ValueError for a case that is malformed, or that reaches out of its box."""
    if isinstance(document, dict) and document.get("format", FORMAT) != FORMAT:
        raise ValueError(f"it has format {document['format']}, and this whyload reads {FORMAT}")
    case = msgspec.convert(document, Case, str_keys=True)
    _check_paths(case)
    return case


def _check_paths(case: Case) -> None:
    box = "/a/box"  # any path that climbs out of this one climbs out of the real one
    touched = [step.target for step in _steps(case) if step.touches_file]
    for written in [*case.files, *case.git, case.cwd, *touched]:
        if re.search(r"^/|[\\:\0]|(^|/)\.\.(/|$)", written):
            raise ValueError(f"the path {written} leaves the box")
    files = _files(case, box)
    links = {path: content for path, content in files.items() if isinstance(content, Link)}
    for path in [*files, *(paths.join(box, f"./{root}/.git/config") for root in case.git)]:
        if not links.keys().isdisjoint(paths.upward(paths.parent(path))):
            raise ValueError(f"{paths.relative(path, box)} lies behind a link")
    tree = MemoryTree(files, [box])
    for path, link in links.items():
        if "/.git/" in path or not _stays_inside(tree, path, link.target, box):
            raise ValueError(f"the link {paths.relative(path, box)} leaves the box")
    for name, value in case.env.items():
        for part in re.split(r"\s*,\s*", value.replace(BOX, box)):
            if not _stays_inside(tree, f"{box}/{case.cwd}/variable", part, box):
                raise ValueError(f"the variable {name} leaves the box")


def _stays_inside(tree: MemoryTree, link: str, target: str, box: str) -> bool:
    """A `..` behind another link could lead anywhere, so it is refused wherever it leads."""
    place = paths.join(box, paths.parent(link))
    has_passed_link = any(tree.raw_entry(above) is Entry.LINK for above in paths.upward(place))
    if paths.is_absolute(target):
        if not paths.is_within(target, box):
            return False
        place, target, has_passed_link = box, target[len(box) :], False
    for name in filter(None, target.replace("\\", "/").split("/")):
        if name == ".." and (has_passed_link or place == box):
            return False
        place = paths.join(place, name)
        has_passed_link |= tree.raw_entry(place) is Entry.LINK
    return True


def _content(spec: Any, box: str) -> bytes:
    match spec:
        case str():
            return spec.replace(BOX, box).encode(errors="replace")
        case list():
            return b"".join(_content(part, box) for part in spec)
        case {"base64": str(encoded)}:
            return base64.b64decode(encoded)
        case {"repeat": part, "times": int(times)}:
            if len(once := _content(part, box)) * times <= _MAX_BYTES:
                return once * times
    raise ValueError(f"a file's content is malformed or too large: {str(spec)[:60]}")


def _files(case: Case, box: str) -> Files:
    return {
        paths.join(box, path): Link(str(spec["link"]).replace(BOX, box))
        if isinstance(spec, dict) and "link" in spec
        else _content(spec, box)
        for path, spec in case.files.items()
    }


def _steps(case: Case) -> list[Step]:
    return [*map(Step.parse, case.steps)]


def set_up(case: Case, box: str, installed: Installed) -> tuple[Environment, Scenario]:
    """Write the case out under `box`."""
    files = _files(case, box)
    for root in case.git:
        then, now = (installed.driver.folder_key(paths.join(b, root)) for b in (RECORDED_IN, box))
        if then and now:
            files = {path.replace(f"/{then}/", f"/{now}/"): data for path, data in files.items()}
    cwd, home = paths.join(box, case.cwd), paths.child(box, "home")
    lay_out(files, [home, *(paths.join(box, f"./{root}/.git") for root in case.git)])
    Path(cwd).mkdir(parents=True, exist_ok=True)
    own = {name: value.replace(BOX, box) for name, value in case.env.items()}
    env = Environment(
        root=DiskTree().find_up(cwd) or cwd,
        cwd=cwd,
        home=home,
        system=paths.child(box, "system"),
        variables=base_variables(installed.variables, box, home)
        | matching(own, installed.passed_variables),
        now=time.time(),
    )
    scenario = Scenario(prompt=case.prompt.replace(BOX, box), steps=tuple(_steps(case)))
    return env, relocated(scenario, partial(paths.join, box), lambda line: line.replace(BOX, box))


def observed_in(case: Case, recording: Recording, box: str, installed: Installed) -> Observed:
    snapshots = [CANARY.findall(request.text) for request in recording.main]
    children = {step: CANARY.findall(child.text) for step, child in recording.children.items()}
    seen = {name for names in [*snapshots, *children.values()] for name in names}
    arrivals = [_new(old, new) for old, new in zip([[], *snapshots], snapshots, strict=False)]
    for step in compactions_in(_steps(case)):
        arrivals[step] = sorted(snapshots[step])
    absent, sizes = sorted(_planted(case) - seen), _sizes(recording, box, installed)
    return Observed(installed.version(), arrivals, absent, children, sizes)


def _sizes(recording: Recording, box: str, installed: Installed) -> list[Size]:
    """Measure each request as if the box were at /box, so that the scratch path does not count."""
    texts = [request.text.replace(box, RECORDED_IN) for request in recording.main]
    now, then = map(installed.driver.folder_key, (box, RECORDED_IN))
    if now and then:
        texts = [text.replace(now, then) for text in texts]
    return list(map(Size, map(len, texts), TokenCounter().count_all(texts)))


def predicted_in(trace: Trace) -> Arrivals:
    found: Arrivals = {}
    for load in trace.loads:
        found.setdefault((load.thread, load.step), []).extend(CANARY.findall(load.text))
    for step in compactions_in(trace.scenario.steps):
        texts = (load.text for load in trace.held_after(step))
        found["main", step] = sorted(name for text in texts for name in CANARY.findall(text))
    return found


def compactions_in(steps: Iterable[Step]) -> list[int]:
    """Number the compactions. For these a case lists all that the next request holds, sorted."""
    return [number for number, step in enumerate(steps, 1) if step.kind is StepKind.COMPACT]


def comparable(case: Case, arrivals: Mapping[tuple[str, int], list[str]]) -> Arrivals:
    return {
        request: sorted(names) if case.unordered else names
        for request, names in arrivals.items()
        if names
    }


def _planted(case: Case) -> set[str]:
    contents = (data for data in _files(case, RECORDED_IN).values() if isinstance(data, bytes))
    texts = (data.replace(b"\0", b"").decode("latin-1") for data in contents)
    return {name for text in texts for name in CANARY.findall(text)}


def _new(before: Iterable[str], after: Iterable[str]) -> list[str]:
    seen, fresh = Counter(before), []
    for name in after:
        if seen[name]:
            seen[name] -= 1
        else:
            fresh.append(name)
    return fresh
