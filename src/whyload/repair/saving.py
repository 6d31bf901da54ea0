"""Repairs to how a file was saved, and to its frontmatter."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from whyload.errors import ParseError
from whyload.formats import frontmatter, yaml12
from whyload.formats.lines import line_end
from whyload.formats.settings import strings
from whyload.globs import split_commas
from whyload.model import Code, Kind
from whyload.regexes import regex
from whyload.repair.subject import Repair, Subject
from whyload.runs.naming import name_in
from whyload.tree import Executable
from whyload.wording import clip, series

OF_SCOPE = (Code.UNSCOPED, Code.FOREIGN_KEY)
# A plain value that YAML ends early, at something like `issue #12`.
_CUT_BY_HASH = regex(r"(?m)^(description:[ \t]+)(\w[^#\n]* #\S.*?)(?=[ \t]*\r?$)")
_UNQUOTED = regex(r"(?P<key>[\w-]+):[ \t]+(?P<value>[^\s\"'|>](?:.*\S)?)")
_LAST_COMMA = regex(r'("(?>[^"\\]|\\.)*+")|,(?=\s*[]}])')
_LONGEST_DESCRIPTION = 100


def resaved(subject: Subject) -> Iterator[Repair]:
    """Offer each cure alone, and then all of them together."""
    for path in subject.blamed:
        shown, data = subject.show(path), subject.data(path) or b""
        is_own = path == subject.path
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            with suppress(UnicodeError):
                text = data.decode("utf-16").encode()
                yield Repair(f"save {shown} as UTF-8", {subject.real(path): text}, is_safe=is_own)
            continue
        cures = _cures(subject, path)
        needed = [action for action, edit in cures.items() if subject.edited(path, edit)]
        rescopes = subject.problem.code in OF_SCOPE
        for action in needed:
            changes = subject.edited(path, cures[action])
            yield Repair(f"{action} {shown}", changes, rescopes=rescopes, is_safe=is_own)
        if needed:
            yield from _all_at_once(subject, path, cures)


def _cures(subject: Subject, path: str) -> dict[str, Callable[[str], str]]:
    cures: dict[str, Callable[[str], str]] = {
        "remove the byte order mark of": lambda text: text.removeprefix(frontmatter.BOM),
        "remove the blank lines that open": lambda text: re.sub(r"\A\s*\n(?=---)", "", text),
        "quote the values that are not valid YAML in": lambda text: with_header(
            text, frontmatter.requoted
        ),
        "quote the description, which # cuts short, in": lambda text: with_header(
            text, _with_whole_description
        ),
    }
    if path == subject.path and subject.candidate.kind in (Kind.SKILL, Kind.AGENT):
        cures["add the missing name to"] = lambda text: _with_name(text, path)
    return cures


def _all_at_once(
    subject: Subject, path: str, cures: dict[str, Callable[[str], str]]
) -> Iterator[Repair]:
    done: list[str] = []

    def all_edits(text: str) -> str:
        for action, edit in cures.items():
            before, text = text, edit(text)
            if text != before:
                done.append(f"{action} {'it' if done else subject.show(path)}")
        return text

    if (changes := subject.edited(path, all_edits)) and len(done) > 1:
        rescopes = subject.problem.code in OF_SCOPE
        yield Repair(series(done), changes, rescopes=rescopes, is_safe=path == subject.path)


def with_header(text: str, edit: Callable[[str], str]) -> str:
    found = frontmatter.FENCED.match(text, text.startswith(frontmatter.BOM))
    if not found:
        return text
    return text[: found.start("header")] + edit(found["header"]) + text[found.end("header") :]


def _with_whole_description(header: str) -> str:
    return _CUT_BY_HASH.sub(lambda line: line[1] + _quoted(line[2]), header)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _fields(header: str) -> dict[str, object] | None:
    try:
        return dict(yaml12.parse(header).fields)
    except ParseError:
        return None


def _with_name(text: str, path: str) -> str:
    def named(header: str) -> str:
        fields = _fields(header)
        if not fields or "name" in fields or not re.fullmatch(r"[a-z][a-z0-9-]*", name_in(path)):
            return header
        return f"name: {name_in(path)}{line_end(text)}{header}"

    return with_header(text, named)


def quoted_values(subject: Subject) -> Iterator[Repair]:
    """A value that is valid YAML may still be a list or a number where text is wanted."""
    for place in (place for place in subject.lines if place.path.endswith((".md", ".mdc"))):
        line = "".join(subject.text(place.path).split("\n")[(place.line or 1) - 1 :][:1])
        if found := _UNQUOTED.match(line):
            old, new = found[0], f"{found['key']}: {_quoted(found['value'])}"
            changes = subject.with_line(place, _replacing(old, new))
            yield Repair(
                f"put the value of `{found['key']}` in double quotes at {subject.show_line(place)}",
                changes,
            )


def _replacing(old: str, new: str) -> Callable[[str], str]:
    return lambda text: text.replace(old, new, 1)


def missing_fields(subject: Subject) -> Iterator[Repair]:
    """The file's first line of text stands in for a description that it lacks."""
    path, text = subject.path, subject.text(subject.path)
    if subject.candidate.kind not in (Kind.SKILL, Kind.AGENT) or not path.endswith(".md"):
        return
    page = frontmatter.split(text)
    fields = _fields(page.header or "")
    is_hidden = page.header is None and ("---" in text[:2000] or text.startswith(frontmatter.BOM))
    opening = next(filter(None, (line.strip("# \t\r") for line in page.body.split("\n"))), None)
    if fields is None or "description" in fields or is_hidden or not opening:
        return
    values = {"name": name_in(path), "description": clip(opening, _LONGEST_DESCRIPTION)}
    lines = [f"{key}: {frontmatter.scalar(v)}" for key, v in values.items() if key not in fields]
    end = line_end(text)
    block, named = "".join(line + end for line in lines), series(f"`{line}`" for line in lines)
    if page.header is None:
        changes = subject.edited(path, lambda text: f"---{end}{block}---{end}{text}")
        yield Repair(f"start {subject.show(path)} with frontmatter that has {named}", changes)
    else:
        changes = subject.edited(path, lambda text: with_header(text, lambda old: old + block))
        yield Repair(f"add {named} to the frontmatter of {subject.show(path)}", changes)


def scope_keys(subject: Subject) -> Iterator[Repair]:
    """Give a rule that has another vendor's scope key this harness's."""
    if (key := subject.harness.scope_key) is None:
        return
    known_keys = [harness.scope_key for harness in subject.workspace.outlines if harness.scope_key]
    path, shown = subject.path, subject.show(subject.path)
    header = frontmatter.split(subject.text(path).removeprefix(frontmatter.BOM)).header
    fields = _fields(header or "") or {}
    old = next((name for name in known_keys if fields.get(name)), None)
    # A header that also says to apply the rule always does not mean its patterns as a limit.
    says_always = any("always" in str(name) and on is True for name, on in fields.items())
    if old is None or key in fields or says_always:
        return
    patterns = [one.strip() for value in strings(fields[old]) for one in split_commas(value)]
    line = f"{key}: {_quoted(','.join(patterns))}"
    # Where another harness reads the file too, it may need the old key.
    keeps_old = subject.is_shared or subject.real(path) != path

    def with_key(header: str) -> str:
        if keeps_old:
            return header + line + line_end(header)
        return re.sub(rf"(?m)^{old}(?=[ \t]*:)", key, header)

    if changes := subject.edited(path, lambda text: with_header(text, with_key)):
        how = f"add the line `{line}`" if keeps_old else f"rename `{old}` to `{key}`"
        yield Repair(f"scope {shown} with {key}: {how}", changes, rescopes=True, is_safe=True)


def last_commas(subject: Subject) -> Iterator[Repair]:
    for path in (path for path in subject.blamed if path.endswith(".json")):
        changes = subject.edited(path, lambda text: _LAST_COMMA.sub(r"\1", text))
        yield Repair(f"remove each comma before a }} or ] in {subject.show(path)}", changes)


def scripts(subject: Subject) -> Iterator[Repair]:
    """Mend a script that was saved on Windows, or that has lost its permission to run."""
    for path in subject.blamed:
        data, shown = subject.data(path) or b"", subject.show(path)
        bare = data.removeprefix(codecs.BOM_UTF8)
        if not (bare.startswith(b"#!") or path.endswith(".sh")):
            continue
        real, mended = subject.real(path), bare.replace(b"\r\n", b"\n")
        ways = ["with LF line ends"] * (mended != bare) + ["without a byte order mark"] * (
            bare != data
        )
        saving = [f"save {shown} {series(ways)}"] if ways else []
        may_run = isinstance(data, Executable)
        if saving:
            yield Repair(saving[0], {real: Executable(mended) if may_run else mended})
        if not may_run:
            yield Repair(series([*saving, f"run chmod +x on {shown}"]), {real: Executable(mended)})
