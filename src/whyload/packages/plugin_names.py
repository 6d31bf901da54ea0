"""A plugin's loader calls its parts PLUGIN:NAME. An install leaves them only NAME."""

import re

from msgspec.structs import replace

from whyload.formats.settings import with_strings
from whyload.model import Kind
from whyload.packages.support import Shipped

_CALLABLE = (Kind.SKILL, Kind.AGENT, Kind.PROMPT)


def unprefixed(shipped: list[Shipped], plugin: str | None) -> list[Shipped]:
    """Keys that a harness reads are rewritten. Prose is the author's, so there it is a loss."""
    names = sorted({one.primitive.name for one in shipped if one.primitive.kind in _CALLABLE})
    if not plugin or not names:
        return shipped
    prefix = re.compile(rf"(?<![\w-]){re.escape(plugin)}:(?=(?:{'|'.join(names)})(?![\w-]))")
    loss = f"its text names other parts with the prefix {plugin}:, which their installed names lack"

    def of_one(one: Shipped) -> Shipped:
        primitive = one.primitive
        fields = with_strings(primitive.fields, lambda text: prefix.sub("", text))
        if fields != primitive.fields:
            primitive = primitive.rewritten(fields=fields)
        if primitive.tools:
            tools = {prefix.sub("", tool): some for tool, some in primitive.tools.items()}
            primitive = replace(primitive, tools=tools)
        if prefix.search(primitive.body):
            primitive = replace(primitive, losses=(*primitive.losses, loss))
        return replace(one, primitive=primitive)

    return list(map(of_one, shipped))
