"""MCP servers. None is started here: their sizes are those that `whyload measure` stored."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, ClassVar

from msgspec import Struct

from whyload import paths
from whyload.formats.server_sizes import FILE_NAME, Measurement, Tool
from whyload.formats.settings import Parser, Table, parse_json, strings, table_at
from whyload.mechanisms import locations
from whyload.mechanisms.base import Mechanism, Row, as_code
from whyload.mechanisms.collection import Clash, name_clash
from whyload.mechanisms.locations import Location, Spot
from whyload.mechanisms.measured import Measured
from whyload.mechanisms.plugins import Plugin, Plugins, plugin_at
from whyload.mechanisms.server_definitions import Definition, definition_of
from whyload.mechanisms.server_sending import Deferral, Sending, Share, share_of
from whyload.mechanisms.server_starting import Start, Starting
from whyload.mechanisms.settings import Layer, Settings
from whyload.mechanisms.switches import Switch, switched_off
from whyload.model import Basis, Code, Fact, Item, Kind, Problem, Status, Tier
from whyload.runs.run import Run
from whyload.wording import plural

ANY_TOOL = "0any0tool0"  # a name that only a rule for all of a server's tools covers


class ServerTable(Struct, frozen=True, kw_only=True):
    fact: Fact
    key: str = "mcpServers"
    files: tuple[Location, ...] = ()  # the files that hold only servers, which are read first
    parse: Parser = parse_json
    in_settings: bool = False  # whether the settings files hold servers too
    clash: Clash = Clash.LAST_WINS
    starts: tuple[str, ...] = ("command", "url")  # a server needs one of these keys, if any
    switches: tuple[Switch, ...] = ()
    starting: Starting | None = None  # without it, no command is judged
    sending: Sending = Sending()

    def rows(self) -> Iterator[Row]:
        files = [locations.in_words(self.files), "the settings" if self.in_settings else ""]
        yield Row("servers: files", "; ".join(filter(None, files)), self.fact)
        yield Row("servers: key", as_code([self.key]), self.fact)
        yield Row("servers: same name", self.clash.value, self.fact)
        yield from self.starting.rows() if self.starting else ()
        yield from self.sending.rows()


class Server(Struct, frozen=True):
    """One that the harness starts."""

    name: str  # as the harness calls it
    key: str  # as its file does
    layer: Layer
    table: Table
    folder: str  # the project's folder whose settings hold it, from the root

    @property
    def item(self) -> Item:
        return Item(self.layer.path, Kind.MCP, self.name)

    @property
    def plugin(self) -> Plugin | None:
        return plugin_at(self.layer)

    @property
    def definition(self) -> Definition:
        return definition_of(self.table)

    @property
    def fingerprint(self) -> str:
        return self.definition.fingerprint(self.plugin.name if self.plugin else self.folder)


class Servers(Mechanism):
    kinds: ClassVar[tuple[Kind, ...]] = (Kind.SETTINGS, Kind.MCP)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.started: list[Server] = []
        self.layers: list[Layer] = []
        self._agent_tools: list[str] | None = None  # a subagent's own list
        if (declared := self.harness.servers) and self.is_wanted:
            self.declared = declared
            self.layers = list(self.sources())
            self.declare(self.layers)
            run.servers = [server.item for server in self.started]

    # Which start

    def sources(self) -> Iterable[Layer]:
        files = map(self.read, locations.spots(self.run, self.declared.files))
        settings = self.run.use(Settings).layers if self.declared.in_settings else []
        return [*self.of_plugins(), *filter(None, files), *settings]

    def of_plugins(self) -> Iterable[Layer]:
        return self.run.use(Plugins).server_layers(self.declared.key)

    def read(self, spot: Spot) -> Layer | None:
        table = self.run.read_settings(spot.path, self.declared.parse, self.declared.fact)
        text, in_project = self.run.tree.text(spot.path) or "", spot.location.anchor.in_project
        return None if table is None else Layer(spot.path, table, text, in_project)

    def servers_in(self, layer: Layer) -> Table:
        return table_at(layer.table, self.declared.key)

    def name_of(self, layer: Layer, key: str) -> str:
        plugin, store = plugin_at(layer), self.harness.plugins
        return store.server_prefix.replace("NAME", plugin.name) + key if plugin and store else key

    def declare(self, layers: list[Layer]) -> None:
        clash, winners = self.declared.clash, dict[str, Layer]()
        for layer in reversed(layers) if clash is Clash.LAST_WINS else layers:
            for key, server in self.servers_in(layer).items():
                name = self.name_of(layer, key)
                rival = None if clash is Clash.BOTH_COUNT else winners.get(name)
                problem = self.obstacle(layer, key, server, rival)
                if problem is None or self.keeps_its_name(problem):
                    winners.setdefault(name, layer)
                if problem:
                    self.run.reject(Item(layer.path, Kind.MCP, name), problem)
                else:
                    self.start(layer, key, table_at(server))

    def start(self, layer: Layer, key: str, table: Table) -> None:
        env = self.run.env
        holders = (f for f in paths.upward(env.cwd, env.root) if paths.is_within(layer.path, f))
        folder = paths.relative(next(holders, env.root), env.root)
        self.started.append(Server(self.name_of(layer, key), key, layer, table, folder))

    def keeps_its_name(self, problem: Problem) -> bool:
        """Say whether a server that does not start still shadows a weaker one of its name."""
        return True

    def obstacle(self, layer: Layer, name: str, server: Any, rival: Layer | None) -> Problem | None:
        if distrust := self.run.use(Settings).distrust:
            return distrust
        if rival:
            problem = name_clash(self.run, name, rival.path, self.declared.fact)
            causes = (rival.cause(self.declared.key, name),)
            return Problem(problem.code, problem.reason, problem.fix, causes, problem.fact)
        return self.why_off(self.name_of(layer, name)) or self.fault(layer, name, server)

    def why_off(self, name: str) -> Problem | None:
        return switched_off(self.run, self.declared.switches, name)

    def fault(self, layer: Layer, name: str, server: Any) -> Problem | None:
        declared = self.declared
        if not declared.starts or any(map(table_at(server).get, declared.starts)):
            return None
        reason, causes = (
            f"the server {name} has no command or url",
            (layer.cause(declared.key, name),),
        )
        return Problem(Code.BAD_CONFIG, reason, "give it one", causes, declared.fact)

    # Which tools are offered, and how

    def sending(self) -> Sending:
        """Return the declaration as it holds for this thread's model and settings."""
        return self.declared.sending

    def sending_of(self, server: Server, usual: Sending) -> Sending:
        """Return how one server is sent, where its own table can choose."""
        return usual

    def is_kept_whole(self, server: Server, tool: Tool) -> bool:
        """Whether the tool is spared, where tools are deferred."""
        return False

    def lists(self, entry: str, tool: str) -> bool:
        """Say whether an entry of a server's own allow or deny list stands for the tool."""
        return entry == tool

    def spellings(self, server: Server, tool: str) -> set[str]:
        """Give the entries that stand for the tool in a list of all kinds of tool."""
        name_of = self.declared.sending.name_of
        return {name_of(server.name, tool), f"{name_of(server.name, '')}*"}

    def why_withheld(self, server: Server, tool: str) -> Problem | None:
        sending, listed = self.declared.sending, self._agent_tools
        if listed is not None and {"*", *self.spellings(server, tool)}.isdisjoint(listed):
            reason, fix = "the subagent's `tools` list leaves them out", "add them to that list"
            return Problem(Code.OTHER_THREAD, reason, fix, fact=sending.fact)
        for key, must_list in ((sending.allow_key, True), (sending.deny_key, False)):
            entries = server.table.get(key) if key else None
            is_listed = any(self.lists(entry, tool) for entry in strings(entries))
            if isinstance(entries, list) and is_listed != must_list:
                reason = f"its `{key}` list leaves them out"
                causes = (server.layer.cause(self.declared.key, server.key, key),)
                return Problem(Code.DISABLED, reason, "change that list", causes, sending.fact)
        return None

    def names_tools(self, server: Server) -> bool:
        """Whether a tool may be allowed by its name, though the server's others are not."""
        return bool(self._agent_tools or server.table.get(self.declared.sending.allow_key))

    # What they add to a request

    def send(self) -> None:
        if not self.started:
            return
        sending, measured = self.sending(), self.run.use(Measured)
        has_instructions = has_resources = False
        for server in self.started:
            if self._fails(server):
                continue
            own = self.sending_of(server, sending)
            if measurement := measured.of(server):
                has_instructions |= self._send(server, measurement, own).has_instructions
                has_resources |= measurement.resources
            else:
                self._leave_out(server, own, measured)
        self.run.frame(sending.instructions_frame if has_instructions else 0)
        self.run.frame(sending.resources_frame if has_resources else 0)

    def send_to_subagent(self, tools: Any) -> None:
        """`tools` is the list in its frontmatter. Without one it has every tool."""
        self._agent_tools = None if tools is None else strings(tools)
        self.send()
        self._agent_tools = None

    def _fails(self, server: Server) -> bool:
        """Report what can be seen to stop a server that the harness tries to start."""
        run, declared, plugin = self.run, self.declared, server.plugin
        # The portable format of a plugin has variables and a working folder of its own.
        is_portable = plugin and plugin.manifest and plugin.manifest.is_portable
        if not declared.starting or is_portable or not (written := server.definition).command:
            return False
        entry = server.layer.cause(declared.key, server.key)
        start = Start(run, declared.starting, server.name, entry, written, plugin)
        if stop := start.stop():
            run.reject(server.item, stop)
        if problem := stop or start.doubt():
            run.notice(entry.path, entry.line, problem)
        return bool(stop)

    def _send(self, server: Server, measurement: Measurement, sending: Sending) -> Share:
        run, fact = self.run, self._fact(sending)
        denials = {name: self.why_withheld(server, name) for name in measurement.tools}
        offered = {name: tool for name, tool in measurement.tools.items() if not denials[name]}
        defers = sending.deferral is not Deferral.NONE
        whole = {n for n, tool in offered.items() if not defers or self.is_kept_whole(server, tool)}
        share = share_of(sending, server.name, measurement, offered, whole)
        tier = Tier.ON_DEMAND if len(whole) < len(offered) else Tier.ALWAYS
        denial = next(filter(None, denials.values()), None)
        if share.names or share.unquoted_tokens:
            trigger = run.trigger + self._doubt(sending)
            run.send_unquoted(server.item, share.names, share.unquoted_tokens, tier, trigger)
        elif denial:
            run.reject(server.item, denial)
            return share
        reason = _in_words(offered, whole, share) + self._doubt(sending)
        if denial:
            reason += f"; {len(denials) - len(offered)} left out, as {denial.reason}"
        later = share.deferred_tokens
        run.accept(server.item, reason, fact, status=Status.ELIGIBLE, tier=tier, unquoted=later)
        return share

    def _leave_out(self, server: Server, sending: Sending, measured: Measured) -> None:
        run, fact = self.run, self._fact(sending)
        what, fix = _why_unmeasured(run, server, measured)
        if not self.names_tools(server) and (denial := self.why_withheld(server, ANY_TOOL)):
            run.reject(server.item, denial)
            if sending.instructions_need_a_tool or not sending.instructions:
                return
        else:
            is_whole = sending.deferral is Deferral.NONE or self.is_kept_whole(server, Tool())
            tier = Tier.ALWAYS if is_whole else Tier.ON_DEMAND
            reason = f"its tools are offered; {what}, so {fix}"
            run.accept(server.item, reason, fact, status=Status.ELIGIBLE, tier=tier)
        cause = server.layer.cause(self.declared.key, server.key)
        run.leave_out(cause, what, fix, fact, server=server.name)

    def _fact(self, sending: Sending) -> Fact:
        return sending.fact or self.declared.fact

    def _doubt(self, sending: Sending) -> str:
        fact = sending.fact and self.harness.facts.as_known_here(sending.fact)
        return "" if fact and fact.basis is Basis.OBSERVED else " (an estimate)"


def _in_words(offered: Mapping[str, Tool], whole: Collection[str], share: Share) -> str:
    parts = [
        f"{plural(count, 'tool')} {'is' if count == 1 else 'are'} {how}"
        for count, how in ((len(whole), "sent whole"), (len(offered) - len(whole), "deferred"))
        if count
    ]
    instructions = ", and its instructions arrive" if share.has_instructions else ""
    return f"{' and '.join(parts) or 'it offers no tool'}{instructions}"


def _why_unmeasured(run: Run, server: Server, measured: Measured) -> tuple[str, str]:
    """Say what is left out, and how to have it counted."""
    is_own = server.layer.in_project or paths.is_within(server.layer.path, run.env.root)
    fix = f"run `whyload measure{'' if is_own else ' --personal'}`"
    if error := measured.error:
        what = f"the server {server.name} is not counted, as {FILE_NAME} cannot be read ({error})"
        return what, error.hint or fix
    if any(server.key in entry.names and entry.folder == server.folder for entry in measured.all):
        return f"the server {server.name} has changed since it was measured (a stale entry)", fix
    return f"the server {server.name} is not measured", fix
