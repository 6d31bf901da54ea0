"""YAML that people maintain: values as written, with their lines, and edits that keep the rest."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from whyload.errors import LimitError, ParseError
from whyload.formats import yaml12
from whyload.formats.editing import (
    cannot_edit,
    indent_at,
    is_only_change,
    line_start,
    lost_comments,
    shared_length,
)
from whyload.formats.frontmatter import BOM
from whyload.formats.hidden_causes import parse_explaining
from whyload.formats.lines import line_end

_LARGE = 2_000_000  # values, in a file that a program wrote


def compose(text: str, *, large: bool = False) -> Node | None:
    """Raises ParseError. Positions count from after a byte order mark."""
    most = _LARGE if large else yaml12.MAX_NODES
    return parse_explaining(partial(_compose, most=most), text.removeprefix(BOM))


def _compose(text: str, most: int) -> Node | None:
    try:
        _check_limits(text, most)
        node: Node | None = yaml.compose(text, Loader=yaml.CBaseLoader)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        line = mark and mark.line + 1
        yaml12.refuse_if_too_deep(problem, line)
        raise ParseError(f"invalid YAML: {problem or error}", line) from error
    return node


def _check_limits(text: str, most: int) -> None:
    """Before the parser builds anything, since it recurses and an alias can multiply."""
    depth, has_alias = 0, False
    for count, event in enumerate(yaml.parse(text, Loader=yaml.CBaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(
            event, yaml.CollectionEndEvent
        )
        has_alias |= isinstance(event, yaml.AliasEvent)
        if depth > yaml12.MAX_DEPTH or count > most:
            limits = f"{yaml12.MAX_DEPTH} levels and {most:,} values"
            raise LimitError(
                f"YAML past whyload's limits of {limits}",
                event.start_mark.line + 1 if event.start_mark else None,
            )
    if has_alias:
        yaml12.parse(text)  # it counts values with the aliases expanded


def plain(node: Node | None) -> Any:
    """Every scalar is a string, so that `ref: 1.10` stays 1.10. An empty one is None."""
    if isinstance(node, MappingNode):
        return {str(key.value): plain(value) for key, value in node.value}
    if isinstance(node, SequenceNode):
        return [plain(item) for item in node.value]
    is_null = node is None or (not node.style and node.value in ("", "~", "null"))  # type: ignore[attr-defined]
    return None if node is None or is_null else node.value


def under(node: Node | None, *keys: str) -> Node | None:
    for key in keys:
        pairs = node.value if isinstance(node, MappingNode) else []
        node = next((value for name, value in reversed(pairs) if name.value == key), None)
    return node


def repeated_key(node: Node | None, among: Sequence[str]) -> Node | None:
    keys = [key for key, _ in node.value] if isinstance(node, MappingNode) else []
    for name in among:
        if len(found := [key for key in keys if key.value == name]) > 1:
            repeat: Node = found[1]
            return repeat
    return None


def line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def one_line(value: Any) -> str:
    listed: str = yaml.safe_dump(
        [value], default_flow_style=True, sort_keys=False, width=2**30, allow_unicode=True
    )
    return listed.strip()[1:-1]


def comments(text: str) -> list[str]:
    """List the comments of valid YAML. They are what lies between its scalars and starts with #."""
    body, gaps, position = _parted(text)[1], [], 0
    for token in yaml.scan(body, Loader=yaml.CBaseLoader):
        if isinstance(token, yaml.ScalarToken):
            start = token.start_mark.index
            # The first line of a block scalar may end in a comment.
            gaps.append(
                body[position : _end_of_line(body, start) if token.style in ("|", ">") else start]
            )
            position = token.end_mark.index
    return re.findall(r"#[^\r\n]*", "\n".join([*gaps, body[position:]]))


def append(text: str, keys: Sequence[str], item: str) -> str:
    """Add `item`, one line of YAML, to the list under `keys`, making what is missing."""
    bom, body = _parted(text)
    root, end = compose(body), line_end(body)
    depth = max(n for n in range(len(keys) + 1) if n == 0 or under(root, *keys[:n]) is not None)
    node, missing = under(root, *keys[:depth]), keys[depth:]
    if node is not None and getattr(node, "flow_style", False) and node.value:
        position = node.value[-1][1].end_mark.index if missing else node.value[-1].end_mark.index
        new = "".join(f"{key}: {{" for key in missing)[:-1] + "[" if missing else ""
        new += item + ("]" + "}" * (len(missing) - 1) if missing else "")
        return _checked(text, f"{bom}{body[:position]}, {new}{body[position:]}", keys)
    if node is not None and plain(node):
        position, indent = _end_of_line(body, _last_position(node)), node.start_mark.column
    else:
        body, position, indent = _opened(body, node)
    lines = [f"{' ' * (indent + 2 * n)}{key}:" for n, key in enumerate(missing)]
    lines.append(f"{' ' * (indent + 2 * len(missing))}- {item}")
    lead = end if position and body[position - 1] != "\n" else ""
    return _checked(
        text, f"{bom}{body[:position]}{lead}{end.join(lines)}{end}{body[position:]}", keys
    )


def remove(text: str, keys: Sequence[str], index: int) -> str:
    bom, body = _parted(text)
    node = under(compose(body), *keys)
    assert isinstance(node, SequenceNode)
    item = node.value[index]
    start, stop = item.start_mark.index, item.end_mark.index
    if not node.flow_style:
        start = [*re.finditer(r"(?m)^ *-(?!\S)", body[: start + 1])][-1].start()
        stop = _end_of_line(body, _last_position(item))
    elif index:
        start = node.value[index - 1].end_mark.index
    else:
        stop += len(found[0]) if (found := re.match(r"(?>\s|#.*)*+,\s*", body[stop:])) else 0
    return _checked(text, bom + body[:start] + body[stop:], keys)


def replace(text: str, keys: Sequence[str], index: int, item: str) -> str:
    """Put `item` in the place of another, beside its comment."""
    bom, body = _parted(text)
    return _checked(text, bom + _with_value(body, _item_at(body, keys, index), item), keys)


def has_keys(text: str, keys: Sequence[str], index: int) -> bool:
    return isinstance(_item_at(_parted(text)[1], keys, index), MappingNode)


def put(text: str, keys: Sequence[str], index: int, key: str, wanted: str | Sequence[str]) -> str:
    """Set one key of an item that has keys."""
    bom, body = _parted(text)
    item = _item_at(body, keys, index)
    old, value = under(item, key), one_line(wanted)
    if isinstance(old, SequenceNode) and not old.flow_style:
        return _checked(text, bom + _with_items(body, old, wanted), keys)
    if old is not None:
        return _checked(text, bom + _with_value(body, old, value), keys)
    if item.flow_style:  # type: ignore[attr-defined]
        position, new = item.value[-1][1].end_mark.index, f", {key}: {value}"
    else:
        position, end = _end_of_line(body, _last_position(item)), line_end(body)
        lead = "" if body[position - 1] == "\n" else end
        new = f"{lead}{' ' * item.start_mark.column}{key}: {value}{end}"
    return _checked(text, bom + body[:position] + new + body[position:], keys)


def _item_at(body: str, keys: Sequence[str], index: int) -> Node:
    node = under(compose(body), *keys)
    assert isinstance(node, SequenceNode)
    item: Node = node.value[index]
    return item


def _with_items(body: str, node: SequenceNode, wanted: Sequence[str]) -> str:
    """Write a list with one item a line. If it only grows, its lines and comments stay."""
    present, end = plain(node), line_end(body)
    start = body.rfind("\n", 0, node.start_mark.index) + 1
    stop = _end_of_line(body, _last_position(node))
    if all(item in wanted for item in present):
        start, wanted = stop, [item for item in wanted if item not in present]
    lines = "".join(f"{' ' * node.start_mark.column}- {one_line(item)}{end}" for item in wanted)
    return body[:start] + ("" if body[start - 1] == "\n" else end) + lines + body[stop:]


def _with_value(body: str, node: Node, value: str) -> str:
    start, stop = node.start_mark.index, _last_position(node) + 1
    gap = " " if body[start - 1] == ":" else ""
    return body[:start] + gap + value + body[stop:]


def _parted(text: str) -> tuple[str, str]:
    return (BOM, text[1:]) if text.startswith(BOM) else ("", text)


def _opened(body: str, node: Node | None) -> tuple[str, int, int]:
    """Clear an empty value such as `[]`, and say where and how deep its content goes."""
    if node is None:
        return body, len(body), 0
    start = len(body[: node.start_mark.index].rstrip(" "))
    body = body[:start] + body[node.end_mark.index :]
    key_line = body[body.rfind("\n", 0, start) + 1 : start]
    return body, _end_of_line(body, start), len(key_line) - len(key_line.lstrip()) + 2


def _last_position(node: Node) -> int:
    """Find where a node's own text ends. A block's end mark lies past the comments after it."""
    while not isinstance(node, ScalarNode) and not node.flow_style:  # type: ignore[attr-defined]
        node = node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1]
    return int(node.end_mark.index) - 1


def _end_of_line(body: str, position: int) -> int:
    return body.find("\n", position) + 1 or len(body)


def _checked(text: str, edited: str, keys: Sequence[str]) -> str:
    """Put back the comments that an edit dropped, and make sure that only one list changed."""
    with suppress(ParseError):
        root = compose(edited)
        whole = _with_comments_of(text, edited)
        before, after = plain(compose(text)) or {}, plain(root)
        items = plain(under(root, *keys))
        is_exact = isinstance(items, list | None) and is_only_change(before, after, keys, items)
        if is_exact and plain(compose(whole)) == after:
            return whole
    raise cannot_edit(keys)


def _with_comments_of(text: str, edited: str) -> str:
    """Each lost comment gets a line of its own, above the first line that the edit changed."""
    (bom, old), new = _parted(text), _parted(edited)[1]
    lost = lost_comments(comments(old), comments(new))
    at = line_start(old, shared_length(old, new))
    indent = indent_at(old, len(old) - len(old[at:].lstrip(" ")))
    return bom + new[:at] + "".join(indent + one + line_end(old) for one in lost) + new[at:]
