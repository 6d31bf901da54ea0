"""Match the words in which two copies differ only because they are for different harnesses."""

import re
from typing import NamedTuple

from whyload import paths
from whyload.checks.audit import Audit
from whyload.model import Candidate

# What one harness's copy has in the place of another's.
_DIALECT = (
    r"\$\{[^}]{0,200}\}|\{\{[^}]{0,200}\}\}|\$(?:arguments|\d)|(?<=\])\([^)\s]{0,400}\)"
    r"|(?<!\w)\.(?:agents?|github|{ids})\b(?:/\w+)?|(?:\.\.?/)+|\bmdc:"
    r"|\b(?:agents|{ids})[\w-]{0,40}(?:\.local)?\.mdc?\b|(?:\.(?:instructions|prompt|agent))?\.mdc?\b"
)
_AGENT = r"\b(?:(?:github|google|openai) )?(?:{ids}|vs code)(?: (?:code|cli|ai))?\b"


def home_of(candidate: Candidate) -> str:
    """Name the harness's folder that holds the file, such as `.claude`."""
    return paths.relative(candidate.path, candidate.owner or "").partition("/")[0]


class Patterns(NamedTuple):
    dialect: re.Pattern[str]
    agent: re.Pattern[str]


def patterns_for(audit: Audit) -> Patterns:
    ids = (one.id for one in audit.workspace.outlines if one.id != "continue")  # a common word
    names = "|".join(map(re.escape, ids))
    return Patterns(*(re.compile(one.replace("{ids}", names)) for one in (_DIALECT, _AGENT)))
