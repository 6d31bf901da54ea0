"""Where the tokens of every request come from."""

from collections import Counter
from collections.abc import Container, Mapping
from enum import StrEnum

from msgspec import Struct

from whyload.model import Kind, Load, Part, Trace
from whyload.runs.naming import PLURALS
from whyload.tree import Tree


class Source(StrEnum):
    PERSONAL = "personal files"
    INSTRUCTIONS = "instruction files"
    RULES = "rules"
    LISTINGS = "listings"  # the names and descriptions of skills, subagents and scoped rules
    SERVERS = "MCP servers"


class Share(Struct, frozen=True):
    """The tokens of one file, server or listing."""

    label: str
    tokens: int
    times_sent: int = 1


def tokens_by_source(trace: Trace, personal: Container[str]) -> dict[Source, int]:
    totals = dict.fromkeys(Source, 0)
    for load in trace.first_request:
        totals[Source.PERSONAL if load.path in personal else _source_of(load)] += load.tokens
    return totals


def _source_of(load: Load) -> Source:
    if load.part is Part.LISTING:
        return Source.SERVERS if load.kind is Kind.MCP else Source.LISTINGS
    return Source.RULES if load.kind is Kind.RULE else Source.INSTRUCTIONS


def largest_share(tree: Tree, trace: Trace, text_by_file: Mapping[str, int]) -> Share | None:
    """`text_by_file` has the tokens of the request's text, without its listings."""
    texts = [load for load in trace.first_request if load.part is Part.TEXT]
    sendings = Counter(path for load in texts for path in (load.path, *load.imports))
    tokens, times = Counter[str](), Counter[str]()
    for path, count in text_by_file.items():
        real = trace.environment.display(tree.resolve(path) or path)
        tokens[real] += count
        times[real] += sendings[path]
    shares = [Share(label, count, times[label]) for label, count in tokens.items()]
    listed: Counter[str] = Counter()
    for load in (load for load in trace.first_request if load.part is Part.LISTING):
        is_server = load.kind is Kind.MCP
        label = f"the MCP server {load.name}" if is_server else f"the list of {PLURALS[load.kind]}"
        listed[label] += load.tokens
    shares += [Share(label, count) for label, count in listed.items()]
    return max(shares, key=lambda share: share.tokens, default=None)
