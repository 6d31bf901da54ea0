"""Recorded cases (see tests/cases/README.md): lay one out, trace it, compare."""

import base64
import json
import os
import re
import time
from pathlib import Path

import needs

from whyload import paths
from whyload.engine import tracing
from whyload.harnesses import built_in
from whyload.model import Environment, Platform, Scenario, Step
from whyload.probe.cases import predicted_in
from whyload.runs.shell import Shell
from whyload.tree import DiskTree, Link, MemoryTree
from whyload.tree.letter_case import with_letter_case

CASES = Path(__file__).parent / "cases"
CANARY = re.compile(r"CANARY-([A-Z0-9]+)")
BOX = "/box"  # where the cases were recorded; listing budgets depend on this path's length


class PosixShell(Shell):
    """The cases' commands were recorded on Linux."""

    def run_all(self, commands):
        needs.posix_shell()
        return super().run_all(commands)


def read_case(file):
    return json.loads(Path(file).read_text(encoding="utf-8"))


def content(spec, box):
    if isinstance(spec, str):
        return spec.encode().replace(b"{box}", box.encode())
    if isinstance(spec, list):
        return b"".join(content(part, box) for part in spec)
    if "link" in spec:
        return Link(spec["link"].replace("{box}", box))
    if "base64" in spec:
        return base64.b64decode(spec["base64"])
    return content(spec["repeat"], box) * spec["times"]


def files_of(case, box):
    return {f"{box}/{path}": content(spec, box) for path, spec in case["files"].items()}


def folders_of(case, box):
    roots = [f"{root}/.git" for root in case.get("git", ["repo"])]
    return [paths.join(box, folder) for folder in ["home", case.get("cwd", "repo"), *roots]]


def in_memory(case):
    return MemoryTree(files_of(case, BOX), folders_of(case, BOX))


def write_out(case, box):
    for folder in folders_of(case, box):
        os.makedirs(folder, exist_ok=True)
    for path, data in files_of(case, box).items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, Link):
            needs.symlinks()
            Path(path).symlink_to(data.target)
        else:
            Path(path).write_bytes(data)


def environment(case, tree, box=BOX):
    cwd = paths.join(box, case.get("cwd", "repo"))
    variables = {name: value.replace("{box}", box) for name, value in case.get("env", {}).items()}
    return Environment(
        root=tree.find_up(cwd) or cwd,
        cwd=cwd,
        home=f"{box}/home",
        system=f"{box}/system",
        variables={"PATH": os.environ["PATH"], "HOME": f"{box}/home", **variables},
        now=time.time(),
        platform=Platform.LINUX,
    )


def scenario(case, box=BOX):
    steps = []
    for step in map(Step.parse, case.get("steps", [])):
        target = f"{box}/{step.target}" if step.touches_file else step.target.replace("{box}", box)
        steps.append(Step(step.kind, target))
    return Scenario(prompt=case.get("prompt", "").replace("{box}", box), steps=tuple(steps))


def runs_commands(case):
    return bool(re.search(r"hooks|!`|!\{|```!", json.dumps(case["files"])))


def trace_case(case, scratch=None, candidates=(), version=None):
    """Trace in memory, or under `scratch` on disk, where hooks can run."""
    box = paths.from_native(scratch) if scratch else BOX
    if scratch:
        write_out(case, box)
    tree = with_letter_case(DiskTree(), box, box, ignored=False) if scratch else in_memory(case)
    env = environment(case, tree, box)
    shell = PosixShell(env.variables) if scratch else None
    harness = built_in(case["harness"], version, Platform.LINUX)
    return tracing.trace(
        tree, harness, scenario(case, box), env, shell=shell, candidates=candidates
    )


def observed(case):
    """The canaries that were new in each request, by thread and step."""
    seen = {("main", step): found for step, found in enumerate(case["observed"]["arrivals"])}
    seen |= {("child", int(k)): found for k, found in case["observed"].get("children", {}).items()}
    return _comparable(case, seen)


def predicted(case, trace):
    return _comparable(case, predicted_in(trace))


def _comparable(case, canaries):
    arrange = sorted if case.get("unordered") else list
    return {request: arrange(found) for request, found in canaries.items() if found}
