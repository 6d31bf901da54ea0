"""A launch with one published plugin, as its user has it after an install."""

from collections.abc import Iterable
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from whyload.mechanisms.plugins.marketplaces import Marketplace
from whyload.mechanisms.plugins.mechanism import Plugins
from whyload.mechanisms.plugins.states import Plugin


class Offered(Struct, frozen=True):
    key: str  # NAME@MARKETPLACE, or the name of a plugin that no marketplace lists
    folder: str
    market: Marketplace | None = None


class _Tryout(Plugins):
    offered: ClassVar[Offered]

    def unlisted(self) -> Iterable[Plugin]:
        key, folder, market = self.offered.key, self.offered.folder, self.offered.market
        plugin = self.read(key, folder, market)
        return [self.judged(plugin if market else replace(plugin, key=plugin.name), market)]

    def settle(self, tried: list[Plugin]) -> list[Plugin]:
        """An install brings the plugins that this one depends on."""
        return tried


def trying(usual: type, offered: Offered) -> type[Plugins]:
    """Make the quirk that takes the place of `usual`, a harness's own mechanism for plugins."""
    return type("Tryout", (_Tryout, usual), {"offered": offered})
