"""The plugin that a file or a name belongs to, whether or not a launch tries to load it."""

from functools import cache

from msgspec.structs import replace

from whyload import paths
from whyload.formats.settings import strings
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.locations import Folders
from whyload.mechanisms.plugins.declaration import PluginPart
from whyload.mechanisms.plugins.manifests import manifest_in
from whyload.mechanisms.plugins.marketplaces import Marketplace, marketplace_at
from whyload.mechanisms.plugins.mechanism import Plugins
from whyload.mechanisms.plugins.parts import KINDS
from whyload.mechanisms.plugins.states import Plugin, State
from whyload.mechanisms.settings import Layer
from whyload.model import Candidate, Cause, Code, Problem
from whyload.runs.naming import SKILL_FILE, name_in
from whyload.runs.run import Run
from whyload.wording import nearest, series

_RANKS = {state: rank for rank, state in enumerate(State)}


class PluginSearch(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.plugins = run.use(Plugins)
        # A catalogue has hundreds of files in each plugin, and each asks about the same folders.
        self._marketplace_at = cache(self._look_for_marketplace)
        self._sources_at = cache(self._list_sources)
        self._copy = cache(self._read_copy)
        self._bare_at = cache(self._look_for_manifest)

    def why_unread(self, candidate: Candidate) -> Problem | None:
        """Say why a file of a plugin is not read. Return None for a file of no plugin."""
        if not self.harness.plugins:
            return None
        path, root = candidate.path, self.run.env.root
        # For a file in one of the project's own places, a plugin that is not enabled is no cause.
        is_placed = bool(candidate.owner) and paths.is_within(path, root)
        if of_index := self._as_index(path):
            return of_index
        holders = [
            one for one in self.plugins.tried if one.folder and paths.is_within(path, one.folder)
        ]
        holders += [] if is_placed else self._holding(path, is_known=bool(holders))
        if taking := [plugin for plugin in holders if self._takes(plugin, path)]:
            plugin = min(taking, key=lambda one: (-len(one.folder), _RANKS[one.state]))
            return self._with_slip(plugin) or self._misplaced(plugin, path)
        for plugin in sorted(holders, key=lambda one: (-len(one.folder), _RANKS[one.state])):
            is_apart = not is_placed and not paths.is_within(root, plugin.folder)
            if problem := self._left_out(plugin, path) or (
                is_apart and self._no_part(plugin, path)
            ):
                return problem
        return None

    def known(self) -> list[Plugin]:
        """List each plugin that is named, installed or offered, the nearest to loading first."""
        if not self.harness.plugins:
            return []
        plugins, root = self.plugins, self.run.use(Folders).root
        offered = (f"{n}@{name}" for name, one in plugins.marketplaces.items() for n in one.entries)
        stored = filter(None, map(self._key_of_copy, self._stored()))
        keys = dict.fromkeys([*plugins.choices, *stored, *offered])
        found = {plugin.key: plugin for plugin in plugins.tried}
        others = [plugins.resolve(key) for key in keys if key not in found]
        if own := self._marketplace_at(root):
            name, market = own
            others += [plugins.resolve(f"{entry}@{name}", market) for entry in market.entries]
        else:
            others.append(self._bare_at(root))
        for plugin in filter(None, others):
            if plugin.key not in found or not found[plugin.key].folder:
                found[plugin.key] = plugin
        known = (replace(one, problem=self._with_slip(one)) for one in found.values())
        return sorted(known, key=lambda plugin: _RANKS[plugin.state])

    # Finding

    def _holding(self, path: str, is_known: bool) -> list[Plugin]:
        """List the copies in the store, and the marketplaces' sources, that hold a file."""
        run, found = self.run, list[Plugin | None]()
        top = next((f for f in (run.env.root, run.env.home) if paths.is_within(path, f)), None)
        folders = paths.upward(paths.parent(path), top)
        for folder in folders:
            if key := self._key_of_copy(folder):
                return list(filter(None, [self._copy(key, folder, None)]))
        holders = [path, *folders]
        # What lies in a hidden folder of the home folder is some tool's copy, and not published.
        is_stored = top == run.env.home != run.env.root and paths.relative(path, top)[0] == "."
        for folder in folders:
            if (named := self._marketplace_at(folder)) and (named[1].is_added or not is_stored):
                listed = (pair for at in holders for pair in self._sources_at(folder).get(at, ()))
                found += [self._copy(key, source, folder) for _, key, source in sorted(listed)]
        if is_stored:  # but for one that someone has put into the store by hand
            folders = [one for one in folders if paths.parent(one) == self.plugins.store]
        if not (found or is_known):
            found += [next(filter(None, map(self._bare_at, folders)), None)]
        return list(filter(None, found))

    def _stored(self) -> list[str]:
        folders, tree = [self.plugins.store], self.run.tree
        for word in self.plugins.declared.copies.split("/"):
            names = tree.listing if word.isupper() else lambda _, word=word: [word]
            folders = [paths.child(folder, name) for folder in folders for name in names(folder)]
        return sorted(filter(tree.is_folder, folders))

    def _key_of_copy(self, folder: str) -> str | None:
        plugins = self.plugins
        if not plugins.declared.indexes or not paths.is_within(folder, plugins.store):
            return None
        layout, names = (
            plugins.declared.copies.split("/"),
            paths.relative(folder, plugins.store).split("/"),
        )
        words = dict(zip(layout, names, strict=False))
        if len(names) != len(layout) or any(w.islower() and words[w] != w for w in words):
            return None
        return f"{words['NAME']}@{words['MARKETPLACE']}"

    def _look_for_marketplace(self, folder: str) -> tuple[str, Marketplace] | None:
        market = marketplace_at(self.run.tree, self.plugins.declared, folder, is_local=True)
        if not market.index:
            return None
        added = (
            (name, one) for name, one in self.plugins.marketplaces.items() if one.folder == folder
        )
        own_name = next(iter(strings(market.index.table.get("name"))), paths.name(folder))
        return next(added, (own_name, replace(market, is_added=False)))

    def _list_sources(self, folder: str) -> dict[str, list[tuple[int, str, str]]]:
        """Give the rank, the key and the source of a marketplace's entries, by their source."""
        name, market = self._marketplace_at(folder) or ("", Marketplace())
        found: dict[str, list[tuple[int, str, str]]] = {}
        for rank, (entry_name, entry) in enumerate(market.entries.items()):
            if source := market.source_of(entry, self.plugins.declared):
                found.setdefault(source, []).append((rank, f"{entry_name}@{name}", source))
        return found

    def _look_for_manifest(self, folder: str) -> Plugin | None:
        """Return the plugin of a folder that no marketplace lists."""
        plugins = self.plugins
        if not (manifest := manifest_in(self.run.tree, plugins.declared, folder)):
            return None
        name = next(iter(strings(manifest.table.get("name"))), paths.name(folder))
        plugin = plugins.read(name, folder)
        if active := next((one for one in plugins.enabled if one.name == name), None):
            return plugins.states.other_copy(replace(plugin, key=active.key), active)
        return plugins.states.published(plugin, None)

    def _read_copy(self, key: str, folder: str, market_folder: str | None) -> Plugin | None:
        plugins = self.plugins
        named = self._marketplace_at(market_folder) if market_folder else None
        market = named[1] if named else plugins.marketplaces.get(key.partition("@")[2])
        tried = next((one for one in plugins.tried if one.key == key), None)
        is_settled = tried and tried.state is not State.ABSENT
        plugin = tried if is_settled else plugins.resolve(key, market)
        if not plugin or plugin.folder == folder:
            return plugin
        here = plugins.read(key, folder, market)
        if not plugin.problem:
            return plugins.states.other_copy(here, plugin)
        return replace(here, state=plugin.state, problem=plugin.problem)

    # Explaining

    def _as_index(self, path: str) -> Problem | None:
        """Explain a marketplace's index, from which no plugin is active."""
        name = next((one for one in self.plugins.declared.indexes if path.endswith(f"/{one}")), "")
        named = self._marketplace_at(path.removesuffix(f"/{name}")) if name else None
        if not named or not (index := named[1].index) or index.path != path:
            return None
        if index.flaw:
            reason = f"as a marketplace it gives no plugin: {index.flaw}"
            return self._problem(Code.BAD_CONFIG, reason, "correct it", index.flaw_cause)
        reason = f"it is the marketplace {named[0]}, and none of its plugins is active"
        return self._problem(Code.NOT_INSTALLED, reason, f"ask `whyload why NAME@{named[0]}`")

    def _takes(self, plugin: Plugin, path: str) -> bool:
        own = [plugin.manifest.path] if plugin.manifest else []
        covered = self.run.tree.remember(
            (PluginSearch, self.harness.id, plugin.key, plugin.folder, bool(plugin.entry)),
            self.plugins.parts(plugin).covered,
        )
        return any(paths.is_within(path, top) for top in (*covered, *own))

    def _with_slip(self, plugin: Plugin) -> Problem | None:
        """Add the key in the settings that was probably meant to enable the plugin."""
        problem = plugin.problem
        if not problem or plugin.state not in (State.NOT_ENABLED, State.PUBLISHED):
            return problem
        tried = self.plugins.tried
        failed = [one.key for one in tried if not one.folder and one.key in self.plugins.choices]
        unknown = [one.key for one in tried if one.state is State.UNKNOWN]
        name = plugin.key.partition("@")[0]
        alike = [key for key in failed if key.partition("@")[0] in (name, plugin.name)]
        if not (slips := alike or nearest(plugin.key, unknown, cutoff=0.85)):
            return problem
        cause = self.plugins.choices[slips[0]].cause
        reason = f"{problem.reason}; {self.run.show(cause.path)} enables {slips[0]} instead"
        return replace(problem, reason=reason, fix=f"write {plugin.key} there", causes=(cause,))

    def _misplaced(self, plugin: Plugin, path: str) -> Problem | None:
        """Explain a file that lies among an active plugin's skills or agents, and is none."""
        parts = self.plugins.parts(plugin)
        for part, kind in KINDS.items():
            top = next((one for one in parts.paths(part) if paths.is_within(path, one)), None)
            key, manifest = parts.places[part].key if top else None, plugin.manifest
            if key and manifest and key in manifest.table and paths.name(path) == SKILL_FILE:
                return self._unlisted(plugin, part, manifest, path)
            if top and (collection := self.harness.collections.get(kind)):
                pattern = f"{self.run.show(top)}/{collection.files.replace('**/SKILL', '*/SKILL')}"
                reason = f"{self._title(plugin)} takes its {part} from {pattern} only"
                fix = f"move it to {pattern.replace('**/', '').replace('*', name_in(path))}"
                if key and paths.name(path) == SKILL_FILE:
                    fix += f", or add its folder to `{key}` in the manifest"
                return self._problem(Code.MISPLACED, reason, fix, Cause(path))
        return self._no_part(plugin, path)

    def _left_out(self, plugin: Plugin, path: str) -> Problem | None:
        """Explain a file at a part's usual path, of which the manifest takes the place."""
        parts = self.plugins.parts(plugin)
        for part in parts.places:
            is_usual = any(paths.is_within(path, usual) for usual in parts.usual(part))
            if is_usual and (layer := parts.replacer(part)):
                return self._unlisted(plugin, part, layer, path)
        return None

    def _unlisted(self, plugin: Plugin, part: PluginPart, layer: Layer, path: str) -> Problem:
        shown, key = self.run.show(layer.path), str(self.plugins.parts(plugin).places[part].key)
        reason = (
            f"{self._title(plugin)} names its {part} under `{key}` in {shown}, and not this one"
        )
        own = paths.parent(path) if paths.name(path) == SKILL_FILE else path
        fix = f'add "./{paths.relative(own, plugin.folder)}" there'
        return self._problem(Code.NOT_READ, reason, fix, layer.cause(key))

    def _no_part(self, plugin: Plugin, path: str) -> Problem:
        parts, declared = self.plugins.parts(plugin), self.plugins.declared
        files = [*declared.manifests, *(one for p in parts.places.values() for one in p.usual)]
        if meant := next((one for one in files if paths.name(one) == paths.name(path)), None):
            target = self.run.show(paths.child(plugin.folder, meant))
            reason = f"{self._title(plugin)} has its {paths.name(path)} read from {target}"
            return self._problem(Code.MISPLACED, reason, f"move it to {target}", Cause(path))
        if not path.endswith(".md"):  # such as a script
            reason = f"{self._title(plugin)} does not send it, though its parts may use it"
            fix = "ask about the hook, server or skill that does"
            return plugin.problem or self._problem(Code.NOT_READ, reason, fix, Cause(path))
        usual = series((one for place in parts.places.values() for one in place.usual[:1]), most=8)
        reason = f"it is no part of {self._title(plugin)}, which is read from {usual}"
        if any(place.key for place in parts.places.values()):
            reason += ", and from the paths in its manifest"
        top = paths.relative(path, plugin.folder).partition("/")[0]
        if top in ("agents", "commands", "rules") and top not in parts.places:
            reason = f"{self.harness.name} takes no {top} from {self._title(plugin)}"
        fix = f"put its text in a skill of the {self.plugins.declared.noun}"
        if paths.name(path) == SKILL_FILE:
            fix = f"move its folder into {self.run.show(plugin.folder)}/skills"
        elif (context := parts.places.get(PluginPart.CONTEXT)) and path.endswith(".md"):
            fix = f"name it in `{context.key}` in the manifest"
        return self._problem(Code.NOT_READ, reason, fix, Cause(path), plugin.place)

    def _title(self, plugin: Plugin) -> str:
        return f"the {self.plugins.declared.noun} {plugin.key}"

    def _problem(self, code: Code, reason: str, fix: str, *causes: Cause) -> Problem:
        return Problem(code, reason, fix, causes, self.plugins.declared.fact)
