"""What a harness declares about its plugins."""

from collections.abc import Iterator, Mapping
from enum import StrEnum

from msgspec import Struct

from whyload.formats.settings import Parser, parse_json
from whyload.formats.shapes import Shape
from whyload.mechanisms.base import Row, as_code
from whyload.mechanisms.locations import Location
from whyload.mechanisms.switches import Switch
from whyload.model import Fact


class PluginPart(StrEnum):
    CONTEXT = "context files"
    SKILLS = "skills"
    AGENTS = "agents"
    COMMANDS = "commands"
    STYLES = "output styles"
    HOOKS = "hooks"
    SERVERS = "servers"
    SETTINGS = "settings"


class PartPlace(Struct, frozen=True):
    """Where a plugin keeps one of its parts."""

    usual: tuple[str, ...]  # from the plugin's folder; the first that is there counts
    key: str | None = None  # in the manifest, where it gives other paths, or the table itself
    adds: bool = False  # whether the key adds to the usual path, rather than replacing it
    also: tuple[str, ...] = ()  # paths that count whatever the manifest says
    is_wrapped: bool = False  # whether a table in the manifest has the key again, as a file does

    def in_words(self) -> str:
        verb = "adds to" if self.adds else "replaces"
        key = f"`{self.key}` {verb} it" if self.usual else f"`{self.key}` in the manifest"
        usual = " or ".join(f"`{path}`" for path in self.usual)
        return "; ".join(filter(None, [usual, self.key and key]))


class PluginStore(Struct, frozen=True, kw_only=True):
    fact: Fact
    noun: str = "plugin"
    store: Location  # the folder that holds the installed ones
    copies: str  # an installed copy's path in the store: NAME, MARKETPLACE and VERSION vary

    manifests: tuple[str, ...]  # in a plugin's folder; the first that is there counts
    parse: Parser = parse_json
    shape: Shape | None = None  # with none, a broken manifest is passed over
    needs_manifest: bool = False
    is_named_by_manifest: bool = True  # or else by its key

    parts: Mapping[PluginPart, PartPlace]
    # The parts of a plugin whose plugin.json is in the Agent Plugins format, if it reads that.
    portable_parts: Mapping[PluginPart, PartPlace] | None = None
    path_form: str = ".+"  # a pattern for the paths in a manifest; others are passed over
    keeps_usual_path: bool = False  # if a key that would replace it gives nothing usable
    has_root_skill: bool = False  # a plugin with no other skills can be one skill's folder
    server_prefix: str = ""  # before the name of a plugin's server, with NAME for the plugin's

    enabling_key: str = ""  # in the settings: a table from NAME@MARKETPLACE to true or false
    enabling_field: str = ""  # which holds that value, if each plugin has a table there
    switches: tuple[Switch, ...] = ()

    indexes: tuple[str, ...] = ()  # in a marketplace's folder; the first that is there counts
    index_shape: Shape | None = None
    marketplaces_key: str = ""  # in the settings
    makers_marketplaces: Mapping[str, str] = {}  # by name, the repositories of its makers' own
    roots_every_source: bool = False  # whether `pluginRoot` also applies to a source with ./
    entries_name_parts: bool = False  # whether a marketplace's entry is one more manifest
    reads_in_place: bool = False  # a plugin of a marketplace in a local folder needs no install

    # What the user runs, with KEY for the plugin and PATH for a folder.
    install_command: str
    enable_command: str = ""
    disable_command: str = ""
    adding_command: str  # it makes a folder's marketplace known, or else its plugin

    def rows(self) -> Iterator[Row]:
        yield Row("plugins: manifest", as_code(self.manifests), self.fact)
        yield Row("plugins: marketplace", as_code(self.indexes), self.fact)
        if self.enabling_key:
            yield Row("plugins: enabled by", as_code([self.enabling_key]), self.fact)
        for part, place in self.parts.items():
            yield Row(f"plugins: {part}", place.in_words(), self.fact)
