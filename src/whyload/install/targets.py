"""Which harnesses an install serves."""

from collections.abc import Sequence

from whyload import paths
from whyload.errors import WhyloadError
from whyload.harnesses import built_in_ids
from whyload.install.place import Place
from whyload.packages.lock import Lock
from whyload.packages.manifest import Manifest
from whyload.session import Harness
from whyload.wording import nearest, series

# APM's one Copilot target covers the CLI and the editor, and its `vscode` is an old name for it.
_APM_NAMES = {"copilot": ("copilot", "vscode"), "agents": ("codex",), "agent-skills": ("codex",)}
_UNSUPPORTED = ("windsurf", "kiro", "antigravity", "grok-build")
# It takes rules only through AGENTS.md, which would cost every other target its scopes.
_ONLY_BY_NAME = ("apx",)
_FALLBACK = "codex"  # AGENTS.md and .agents/skills, which most harnesses read


def expanded(names: Sequence[str], *, in_manifest: bool = True) -> list[str]:
    ids: list[str] = []
    for name in (word.strip().lower() for text in names for word in text.split(",")):
        name = "copilot" if in_manifest and name == "vscode" else name
        if name == "all" and not in_manifest:
            ids += (one for one in built_in_ids() if one not in _ONLY_BY_NAME)
        elif name in _APM_NAMES or name in built_in_ids():
            ids += _APM_NAMES.get(name, (name,))
        elif name not in ("all", *_UNSUPPORTED):
            guess = "".join(f"did you mean {near}? " for near in nearest(name, built_in_ids()))
            where = "apm.yml: " if in_manifest else ""
            hint = f"{guess}The targets are {series(built_in_ids(), most=20)}"
            raise WhyloadError(f"{where}unknown target {name!r}", hint)
    return sorted(set(ids))


def choose(
    place: Place, named: Sequence[str], manifest: Manifest, old: Lock, notes: list[str]
) -> list[Harness]:
    """The flag, then the manifest, then the last install's, then those with signs here."""
    asked = ",".join(named or manifest.targets).split(",")
    if skipped := [name for name in asked if name in _UNSUPPORTED]:
        notes.append(f"whyload does not write for {series(skipped)}; their files are left alone")
    ids = expanded(named, in_manifest=False) or expanded(manifest.targets) or list(old.targets)
    ids = ids or expanded(
        [h.id for h in _detected(place) if h.id in built_in_ids()], in_manifest=False
    )
    if not ids:
        notes.append(
            f"no harness is in use here, so this is laid out for {_FALLBACK}; see --target"
        )
    return [place.launch.harness(name) for name in ids or [_FALLBACK]]


def _detected(place: Place) -> list[Harness]:
    if not place.personal:
        return place.launch.in_use(nested=False)
    homes = (".{}", ".config/{}")
    return [
        harness
        for harness in place.launch.harnesses
        if any(place.disk.is_folder(paths.join(place.base, h.format(harness.id))) for h in homes)
    ]
