"""Read the tasks that a package.json, a makefile or a justfile defines."""

import json
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from msgspec import Struct

from whyload.formats.frontmatter import BOM
from whyload.formats.invocations import Runner
from whyload.formats.settings import table_at
from whyload.regexes import regex

FILE_NAMES = {
    Runner.PACKAGE: ("package.json",),
    Runner.MAKE: ("GNUmakefile", "makefile", "Makefile"),
    Runner.JUST: ("justfile", "Justfile", ".justfile", "JUSTFILE"),
}

_MAKE_RULE = regex(r"^([^\s:=#][^:=#\n]*+)::?(?![:=])(.*(?:\n\t.*)*)", re.MULTILINE)
_MAKE_INCLUDE = regex(r"^ *[-s]?include[ \t]+([^#\n]+)", re.MULTILINE)
_MAKE_VARIABLE = regex(r"\$[({].*[)}]|\$\w")
_RECIPE = regex(r"^@?([\w-]++)(?![^:\n]*:=)[^:\n]*:(.*(?:\n+[ \t].*)*)", re.MULTILINE)
_ALIAS = regex(r"^(?:alias|mod\??)[ \t]+([\w-]+)", re.MULTILINE)
_JUST_IMPORT = regex(r"""^import\??[ \t]+["']([^"'\n]+)""", re.MULTILINE)


class Tasks(Struct, frozen=True):
    bodies: dict[str, str] = {}  # what each task does, by its name
    patterns: tuple[str, ...] = ()  # globs for the names that a rule or a variable may supply
    includes: tuple[str, ...] = ()
    package: str = ""
    programs: frozenset[str] = frozenset()  # the likely names of its dependencies' programs

    def has(self, name: str) -> bool:
        return name in self.bodies or any(fnmatchcase(name, one) for one in self.patterns)


def tasks_in(runner: Runner, text: str) -> Tasks:
    text = text.removeprefix(BOM).replace("\r\n", "\n")
    if runner is Runner.PACKAGE:
        return _scripts(text)
    return _targets(text.replace("\\\n", " ")) if runner is Runner.MAKE else _recipes(text)


def _scripts(text: str) -> Tasks:
    try:
        manifest = json.loads(text)
    except (ValueError, RecursionError):
        manifest = None
    if not isinstance(manifest, dict):
        return Tasks(patterns=("*",))  # nothing can be said to be missing from it
    needed = [*table_at(manifest, "dependencies"), *table_at(manifest, "devDependencies")]
    programs = {part for name in needed for part in (*name.lstrip("@").split("/"), name)}
    programs |= {name.removesuffix("s").removesuffix("-cli") for name in programs}
    return Tasks(
        {name: str(body) for name, body in table_at(manifest, "scripts").items()},
        package=str(manifest.get("name", "")),
        programs=frozenset(programs | ({"tsc"} if "typescript" in programs else set())),
    )


def _targets(text: str) -> Tasks:
    bodies: dict[str, str] = {}
    patterns: list[str] = []
    for rule in _MAKE_RULE.finditer(text):
        for name in _MAKE_VARIABLE.sub("*", rule[1]).split():
            if name == "*":
                patterns += _values_of_variables(text)
            elif "%" in name or "*" in name or name == ".DEFAULT":
                # A catch-all that does nothing only swallows the arguments of other targets.
                is_idle = rule[2].strip() in ("@:", ":", "@true")
                patterns += [] if is_idle else [re.sub(r"%|^\.DEFAULT$", "*", name)]
            else:
                bodies[name] = bodies.get(name, "") + re.sub(r"#.*", "", rule[2]).strip()
    included = (_MAKE_VARIABLE.sub("$", line).split() for line in _MAKE_INCLUDE.findall(text))
    return Tasks(bodies, tuple(patterns), tuple(name for names in included for name in names))


def _values_of_variables(text: str) -> Iterator[str]:
    """A variable that stands for targets may hold any word that the file assigns."""
    for value in re.findall(r"^[\w.-]+[ \t]*[:+?]?=(.*)", text, re.MULTILINE):
        if re.search(r"\$[({](?:addprefix|addsuffix|patsubst|foreach|\w+:)", value):
            yield from (f"*{part}*" for part in re.findall(r"\w+-(?=[,%$])|(?<=[ %)])-\w+", value))
        yield from re.findall(r"[\w./-]+", value)


def _recipes(text: str) -> Tasks:
    bodies = {recipe[1]: recipe[2].strip() for recipe in _RECIPE.finditer(text)}
    others = [glob for name in _ALIAS.findall(text) for glob in (name, f"{name}::*")]
    falls_back = re.search(r"^set fallback(?! *:= *false)", text, re.MULTILINE)
    return Tasks(bodies, ("*",) if falls_back else tuple(others), tuple(_JUST_IMPORT.findall(text)))
