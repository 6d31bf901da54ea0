"""Which refs are ranges, and which tags are versions. Ranges work as in npm."""

import re
from collections.abc import Collection
from functools import cache, cmp_to_key

from whyload.regexes import regex

_NUMBER = r"(?:0|[1-9]\d*)"  # so a date such as 2025.01.15 is a plain tag
_VERSION = rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-[\w.-]+)?(?:\+[\w.-]+)?"
_APM_RANGE = regex(rf"(?:(?:[\^~=]|[<>]=?)?{_VERSION}(?: +|$)|\d+\.\d+\.x(?: +|$))+")
_COMMIT = regex(r"[0-9a-fA-F]{7,64}")


def is_commit(ref: str) -> bool:
    return bool(_COMMIT.fullmatch(ref))


def is_range(ref: str, names: Collection[str] = ()) -> bool:
    """APM takes `1.x` for a branch, so a form that only npm knows yields to a ref of that name."""
    if _APM_RANGE.fullmatch(ref):
        return True
    is_shaped = re.fullmatch(r"[\^~=<>*\d][\w.*^~=<>| -]*", ref) and not is_commit(ref)
    if not is_shaped or ref in names:
        return False
    import nodesemver

    return nodesemver.valid_range(ref, False) is not None


def version_of(tag: str, package: str) -> str | None:
    prefixes = (f"{package}--v", f"{package}-v", "v", "")
    prefix = next(one for one in prefixes if tag.lower().startswith(one.lower()))
    return tag[len(prefix) :] if re.fullmatch(_VERSION, tag[len(prefix) :]) else None


@cache  # the solver asks again in each round, and parsing a range is slow
def satisfies(tag: str, package: str, wanted: str) -> bool:
    import nodesemver

    version = version_of(tag, package)
    return bool(
        version and nodesemver.parse(version, False) and nodesemver.satisfies(version, wanted)
    )


def newest_first(tags: Collection[str], package: str) -> list[str]:
    """List the tags that are versions. Bare `1.2.3` tags come after all others, as in APM."""
    import nodesemver

    found = {tag: version_of(tag, package) for tag in sorted(tags)}
    parsed = {tag: nodesemver.parse(text, False) for tag, text in found.items() if text}
    valid = [tag for tag, version in parsed.items() if version]

    def descending(one: str, other: str) -> int:
        return int(parsed[other].compare(parsed[one]))

    valid.sort(key=cmp_to_key(descending))
    return sorted(valid, key=lambda tag: tag == found[tag])
