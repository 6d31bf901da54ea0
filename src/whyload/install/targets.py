"""Which harnesses an install serves."""

from collections.abc import Sequence

from whyload import paths
from whyload.errors import WhyloadError
from whyload.harnesses import ASSUMED, all_built_in, built_in, built_in_ids
from whyload.install.place import Place
from whyload.packages.lock import Lock
from whyload.packages.manifest import Manifest
from whyload.spec.harness import SHARED_FILE, Harness
from whyload.spec.versions import bare_id
from whyload.wording import nearest, series

# APM's one Copilot target covers the CLI and the editor, and its `vscode` is an old name for it.
_APM_NAMES = {"copilot": ("copilot", "vscode"), "agents": ("codex",), "agent-skills": ("codex",)}
# `npx skills` has longer names for some, and gives a few that whyload lacks the shared folder.
_OTHER_NAMES = {
    "*": "all",
    "claude-code": "claude",
    "gemini-cli": "gemini",
    "github-copilot": "copilot",
    "kimi-cli": "kimi",
    "kiro-cli": "kiro",
    "mistral-vibe": "vibe",
    "qwen-code": "qwen",
    **dict.fromkeys(("amp", "replit", "universal"), "agent-skills"),
}
UNSUPPORTED = ("antigravity", "grok-build")
# These get only instructions, rules and skills, and the first release skipped them in apm.yml.
TEXT_ONLY = ("windsurf", "kiro")


def expanded(names: Sequence[str], *, in_manifest: bool = True) -> list[str]:
    """On the command line, `all` stands for the common harnesses. In apm.yml it names none."""
    ids: list[str] = []
    for name in _one_by_one(names):
        name = "copilot" if in_manifest and name == "vscode" else name
        if name == "all" and not in_manifest:
            ids += (one for one in ASSUMED if not built_in(one).is_opt_in)
        elif name in _APM_NAMES or name in built_in_ids():
            ids += _APM_NAMES.get(name, (name,))
        elif (bare := bare_id(name)) in built_in_ids():
            hint = f'write {bare}, and put harnesses = ["{name}"] in whyload.toml'
            raise WhyloadError(f"the target {name!r} cannot name a version", hint)
        elif name not in ("all", *UNSUPPORTED):
            guess = "".join(f"did you mean {near}? " for near in nearest(name, built_in_ids()))
            where = "apm.yml: " if in_manifest else ""
            hint = f"{guess}The targets are {series(built_in_ids(), most=len(built_in_ids()))}"
            raise WhyloadError(f"{where}unknown target {name!r}", hint)
    return sorted(set(ids))


def choose(
    place: Place, named: Sequence[str], manifest: Manifest, old: Lock, notes: list[str]
) -> list[Harness]:
    """Take the flag, or else the manifest, the last install's targets, or the signs here."""
    asked = ",".join(named or manifest.targets).split(",")
    if skipped := [name for name in asked if name in UNSUPPORTED]:
        notes.append(_not_written_for(skipped))
    ids = expanded(named, in_manifest=False) or expanded(manifest.targets) or list(old.targets)
    if not ids or "all" in _one_by_one(named):
        found = (one for one in _detected(place) if one.id in built_in_ids())
        wanted = [one.id for one in found if not (ids and one.is_opt_in)]
        ids = sorted({*ids, *expanded(wanted, in_manifest=False)})
    if not ids:
        # Whoever has AGENTS.md for a sign of its own writes the files that most others read.
        ids = [next(harness.id for harness in all_built_in() if SHARED_FILE in harness.signs)]
        notes.append(f"no agent is in use here, so this is laid out for {ids[0]}; see --target")
    return [place.launch.harness(name) for name in ids]


def joined(
    named: Sequence[str], agents: Sequence[str], manifest: Manifest, old: Lock, notes: list[str]
) -> Sequence[str]:
    """--target replaces the targets, and --agent adds to them. READMEs name many more agents."""
    known = ("all", *_APM_NAMES, *_OTHER_NAMES, *built_in_ids())
    asked = _one_by_one(agents)
    skipped = [name for name in asked if not nearest(bare_id(name), known, cutoff=0.85)]
    if skipped:
        notes.append(_not_written_for(skipped))
    added = [name for name in asked if name not in skipped]
    return [*(named or expanded(manifest.targets) or old.targets), *added] if added else named


def _not_written_for(names: Sequence[str]) -> str:
    return f"whyload does not write for {series(names)}; their files are left alone"


def as_locked(chosen: list[Harness], lock: Lock) -> list[Harness]:
    """Leave out the targets that the release which wrote the lock may have skipped."""
    return [one for one in chosen if one.id not in TEXT_ONLY or one.id in lock.targets] or chosen


def _one_by_one(names: Sequence[str]) -> list[str]:
    words = (word.strip().lower() for text in names for word in text.split(","))
    return [_OTHER_NAMES.get(word, word) for word in words]


def _detected(place: Place) -> list[Harness]:
    if not place.personal:
        return place.launch.in_use(nested=False)
    return [
        harness
        for harness in place.launch.harnesses
        if harness.home and place.disk.is_folder(paths.join(place.base, harness.home.folder))
    ]
