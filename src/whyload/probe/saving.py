"""Turn a project into a recorded case with none of its prose, fit for a bug report."""

import base64
import codecs
import json
import os
import re
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.load.workspace import Workspace
from whyload.model import Environment, Scenario
from whyload.probe.box import matching, scratch_folder
from whyload.probe.cases import BOX, RECORDED_IN, Case
from whyload.probe.copying import Copier, fill_in_missing_files
from whyload.probe.disarming import is_env_file
from whyload.probe.installed import Installed
from whyload.probe.masking import Masker, filler
from whyload.probe.mirror import GIT_POINTERS, Mirror, relocated
from whyload.probe.preparing import copying_errors, disarm_for
from whyload.probe.suite import run_case
from whyload.tree import DiskTree, Entry

_SETTINGS_SUFFIXES = (".json", ".jsonc", ".toml")


def check_is_free(file: Path) -> None:
    """For before the runs, which take a while."""
    if os.path.lexists(file):
        raise WhyloadError(f"{file} exists", "remove it, or choose another name")
    if not file.parent.is_dir():
        raise WhyloadError(f"{file.parent} is not a folder", "make it, or choose another name")


def save(workspace: Workspace, installed: Installed, scenario: Scenario, file: Path) -> None:
    """The harness runs once more, on the masked files, and the case records that run."""
    case = _masked_case(workspace, installed, relocated(scenario, workspace.locate))
    observed, _ = run_case(installed, case)
    document = msgspec.to_builtins(replace(case, observed=observed), str_keys=True)
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(json.dumps(document, indent=1, ensure_ascii=False) + "\n")
    except OSError as error:
        raise WhyloadError(f"{file} cannot be written: {error.strerror}") from error


def _masked_case(workspace: Workspace, installed: Installed, scenario: Scenario) -> Case:
    copier = Copier(workspace, installed, scenario)
    with scratch_folder() as box, copying_errors():
        mirror = copier.mirror(box)
        env = mirror.environment()
        copier.copy(mirror, run_hooks=False, with_extras=False)
        disarm_for(installed, box, env, run_hooks=False)
        fill_in_missing_files(scenario := mirror.scenario(scenario))
        loaded = {mirror.inside(p.path) for x in copier.original.loads for p in x.pieces}
        worked_on = {step.target for step in scenario.steps if step.touches_file}
        return _Writer(mirror, env, installed).case(scenario, worked_on - loaded)


class _Writer:
    def __init__(self, mirror: Mirror, env: Environment, installed: Installed) -> None:
        self._env, self._installed, self._tree, self._masker = env, installed, DiskTree(), Masker()
        top = mirror.inside("/")
        found = list(self._tree.walk(top, links=False))
        self._files = [f for f in found if "/.git/" not in f or paths.name(f) in GIT_POINTERS]
        self._git = [f.removesuffix("/.git/config") for f in found if f.endswith("/.git/config")]
        self._names = {env.home: "home", top: "disk"}
        # The folders above the project are named only if they hold something.
        if all(paths.is_within(f, env.root) or f.startswith(f"{env.home}/.") for f in self._files):
            self._names = {env.root: "repo", **self._names}
        key_of = installed.driver.folder_key
        self._keys = ("", "")
        if now := key_of(env.root):
            self._keys = (now, key_of(f"{RECORDED_IN}/{self._name(env.root)}") or "")

    def case(self, scenario: Scenario, sources: set[str]) -> Case:
        passed = matching(self._env.variables, self._installed.passed_variables)
        steps = [
            (s.kind, self._name(s.target) if s.touches_file else s.target) for s in scenario.steps
        ]
        words = self._boxed(scenario.prompt).split(" ")
        return Case(
            harness=self._installed.harness.id,
            about="Saved by `whyload probe --save`.",
            files={self._name(f): self._content(f, f in sources) for f in sorted(self._files)},
            git=[self._name(root) for root in self._git],
            cwd=self._name(self._env.cwd),
            env={name: self._boxed(value) for name, value in passed.items()},
            prompt=" ".join(w if w.startswith(("/", "$")) else filler(w) for w in words),
            steps=[f"{kind}:{target}" for kind, target in steps],
        )

    def _name(self, path: str) -> str:
        folder = next(folder for folder in self._names if paths.is_within(path, folder))
        return (self._names[folder] + path[len(folder) :]).replace(*self._keys)

    def _boxed(self, text: str) -> str:
        for folder, name in self._names.items():
            text = text.replace(folder, f"{BOX}/{name}")
        return text

    def _content(self, file: str, is_source: bool) -> Any:
        if self._tree.entry(file) is Entry.LINK:
            target = self._name(paths.join(paths.parent(file), self._tree.raw_target(file)))
            return {"link": paths.relative(target, paths.parent(self._name(file))) or "."}
        if is_source:
            return "text\n"
        data = self._tree.read(file)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            masked = self._masker.page(data.decode("utf-16", "replace")).encode("utf-16")
            return {"base64": base64.b64encode(masked).decode()}
        return self._masked(file, self._boxed(data.decode(errors="replace")))

    def _masked(self, file: str, text: str) -> str:
        name = paths.name(file)
        if name in GIT_POINTERS or is_env_file(file):
            return text
        if name.startswith(".") and name.endswith("ignore"):
            return re.sub(r"(?m)^#.*", "#", text)
        if name.endswith(_SETTINGS_SUFFIXES):
            return self._masker.settings(file, text)
        if name.endswith((".yaml", ".yml")):
            return re.sub(r"(?m)^([ \t-]*[\w-]+:(?: (?:true|false)\b)?)?(.*)", _masked_value, text)
        return self._masker.page(text)


def _masked_value(line: re.Match[str]) -> str:
    return (line[1] or "") + filler(line[2])
