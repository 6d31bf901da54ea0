"""Judge the skills, agents and commands that a text calls by name."""

import re
from collections.abc import Iterator

from whyload import paths
from whyload.checks.audit import Audit
from whyload.checks.stale.files import Past
from whyload.checks.stale.mentions import Mention, Stale, when
from whyload.formats.references import Form
from whyload.formats.stances import Stance
from whyload.model import Kind
from whyload.regexes import regex
from whyload.runs.naming import is_skill_file

_CALLABLE = (Kind.SKILL, Kind.AGENT, Kind.PROMPT)
_SUFFIXES = (".md", ".agent.md", ".prompt.md", ".toml", ".js")
_NOUNS = {"agent": "agents?|droids|subagents", "command": "commands?|prompts|workflows"}
_FOLDERS = "|".join(("skills?", *_NOUNS.values()))
_CALLS = regex(r"(?i)^[\W\d]*$|\b(?:command|skill|run|use|invoke|type|call|with|via|then)")
_REACH = 40  # characters
# Harnesses have these of their own, so the text may be right although the project's is gone.
_BUILT_IN = {
    *("review", "code-review", "security-review", "init", "plan", "help", "clear", "compact"),
    *("explore", "general", "general-purpose", "build", "status", "debug", "simplify", "loop"),
}


def known_names(audit: Audit) -> set[str]:
    """Name all that the project has to call, whether or not it loads."""
    files = (path for path, one in audit.candidates.items() if one.kind in _CALLABLE)
    decided = (one for trace in audit.traces for one in trace.decisions if one.kind in _CALLABLE)
    return {*_BUILT_IN, *map(_name_of, files), *(_last_part(one.name or "") for one in decided)}


def is_known(mention: Mention, known: set[str]) -> bool:
    return _last_part(mention.reference.target) in known


def endings_of(mention: Mention) -> list[str]:
    name = _last_part(mention.reference.target)
    return [f"{name}/SKILL.md", *(name + suffix for suffix in _SUFFIXES)]


def judge_names(audit: Audit, past: Past, mentions: list[Mention]) -> Iterator[Stale]:
    for mention in mentions:
        reference, endings = mention.reference, endings_of(mention)
        if reference.stance is Stance.EXAMPLE and mention.source.is_portable:
            continue
        if any(_noun(audit, path) for one in endings for path in past.present_with(one)):
            continue
        gone = [path for one in endings for path in past.gone_with(one) if _noun(audit, path)]
        gone = [path for path in gone if _may_mean(audit, mention, path)]
        if not gone or audit.workspace.unshared(gone):
            continue
        old = next((path for path in gone if past.successor_of(path)), gone[0])
        departure, new = past.gone[old], past.successor_of(old)
        name = _name_of(new) if new and new in audit.candidates and _noun(audit, new) else None
        fate = f"renamed to {name}" if name else past.fate_of(old)
        fate = f"moved to {audit.show(new)}" if new and not name else fate
        is_plain = reference.stance is Stance.PLAIN and not reference.is_loose
        is_slash = reference.form is Form.COMMAND
        # One that the project gave up may now come from a plugin, under the same name.
        is_sure = is_plain and bool(name) and (not is_slash or not reference.target.isalpha())
        words = "/" * is_slash + reference.written
        yield Stale(
            mention=mention,
            subject=paths.parent(old) if is_skill_file(old) else old,
            message=f"the {_noun(audit, old)} {reference.target} is gone: "
            f"it was {fate} {when(departure.commit)}",
            replacement=name and reference.written.removesuffix(_name_of(old)) + name,
            successor=new,
            last_seen=departure.last_seen,
            witness=None if is_sure else words,
        )


def _may_mean(audit: Audit, mention: Mention, path: str) -> bool:
    """A name holds in the folder or plugin that had the file. `/word` may be a URL's path."""
    reference, root = mention.reference, audit.env.root
    home = re.split(f"(?:/\\.[\\w-]+)?/(?:{_FOLDERS})/", f"/{paths.relative(path, root)}")[0]
    if reference.form is Form.COMMAND and reference.target.isalpha():
        above = paths.parent(paths.parent(path)) if is_skill_file(path) else paths.parent(path)
        before = audit.line(mention.source.path, reference.line)[: reference.start]
        if not (re.fullmatch(_FOLDERS, paths.name(above)) and _CALLS.search(before[-_REACH:])):
            return False
    is_common = reference.target.isalpha() or _noun(audit, path) == "command"
    is_near = paths.is_within(mention.source.path, paths.join(root, home.lstrip("/")))
    return (is_near or not reference.target.isalpha()) and not (reference.is_loose and is_common)


def _last_part(name: str) -> str:
    return name.rpartition(":")[2]


def _name_of(path: str) -> str:
    if is_skill_file(path):
        return paths.name(paths.parent(path))
    return paths.stem(path).removesuffix(".agent").removesuffix(".prompt")


def _noun(audit: Audit, path: str) -> str | None:
    """Say what a file was by its place, since a file that is gone has no trace."""
    if is_skill_file(path):
        return "skill"
    inner = f"/{paths.relative(path, audit.env.root)}"
    top = r"(?:^|/\.[\w-]+|/plugins/[^/]+)"
    return next((noun for noun, at in _NOUNS.items() if re.search(f"{top}/(?:{at})/", inner)), None)
