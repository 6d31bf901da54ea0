"""The scratch copy loads what the original does."""

import os
import sys

import pytest
import recorded

from whyload import paths
from whyload.engine import tracing
from whyload.engine.workspace import Workspace
from whyload.formats.tokens import TokenCounter
from whyload.harnesses import built_in
from whyload.probe import installed
from whyload.probe.copying import Copier
from whyload.tree import DiskTree

FILES = [
    f for name in installed.drivable_ids() for f in sorted((recorded.CASES / name).glob("*.json"))
]


@pytest.mark.skipif(os.name == "nt", reason="the recordings have links and POSIX names")
@pytest.mark.parametrize("file", FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_recorded_tree_loads_the_same_from_its_copy(file, tmp_path, monkeypatch):
    monkeypatch.setattr(installed, "find_program", lambda *_: sys.executable)
    case, tree = recorded.read_case(file), recorded.in_memory(recorded.read_case(file))
    harness, env = built_in(case["harness"]), recorded.environment(case, tree)
    program = installed.Installed(harness, {}, str(tmp_path))
    copier = Copier(Workspace(tree, env, TokenCounter()), program, recorded.scenario(case))
    mirror = copier.mirror(paths.from_native(tmp_path))
    copier.copy(mirror, run_hooks=True)
    scenario = mirror.scenario(copier.original.scenario)
    copy = tracing.trace(DiskTree(), harness, scenario, mirror.environment())
    before = {(x.step, x.thread, x.part, p.path) for x in copier.original.loads for p in x.pieces}
    after = {
        (x.step, x.thread, x.part, mirror.outside(p.path)) for x in copy.loads for p in x.pieces
    }
    assert after == before
