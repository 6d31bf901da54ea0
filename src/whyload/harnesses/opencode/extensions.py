"""Plugins: code that is declared here and never run."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from whyload import paths
from whyload.formats.hook_tables import Handler
from whyload.harnesses.opencode.facts import FACTS
from whyload.harnesses.opencode.layout import in_config_folders
from whyload.mechanisms.hook_system import Event, HookSystem
from whyload.mechanisms.hooks import Hooks, Registered
from whyload.mechanisms.locations import spots
from whyload.mechanisms.settings import Layer, Settings
from whyload.model import Hook, Item, Kind, Reach, Status, Tier
from whyload.regexes import regex

PLUGINS = FACTS.observed(
    "hooks",
    "There are no shell hooks, and Claude Code's do not run. A JavaScript plugin can add to the "
    "system prompt, a user message or a tool result.",
    "plugin-hooks",
)

PLUGIN_FILES = ("plugins/*.js", "plugins/*.ts", "plugin/*.js", "plugin/*.ts")
HOOKS = HookSystem(
    fact=PLUGINS,
    events=dict.fromkeys(
        ("chat.message", "tool.execute.after", "experimental.chat.*.transform"), Event(Reach.CODE)
    ),
    in_settings=False,
    files=in_config_folders(*PLUGIN_FILES),
    is_grouped=False,
)

_CONFIG_HOOK = regex(r"""(?<![\w.])config["']?\s*[:(]""")
_DOTTED_WORD = regex(r"[\"'](\w++(?>\.\w++)++)(?=[\"'])")


class PluginHooks(Hooks):
    """Its hooks are the plugins: files of code, and the names under `plugin` in a config."""

    def sources(self) -> Iterable[Layer]:
        return ()

    def send(self) -> None:
        if not self.is_wanted:
            return
        patterns: dict[str, list[str]] = {}
        for spot in spots(self.run, self.declared.files):
            patterns.setdefault(paths.parent(spot.path), []).append(paths.name(spot.path))
        for folder, names in patterns.items():
            for path in self.run.tree.walk(folder, depth=0, order=str):
                if any(fnmatchcase(paths.name(path), name) for name in names):
                    self._declare_file(path)
        for layer in self.run.use(Settings).layers:
            for entry in layer.table.get("plugin", ()):
                if isinstance(
                    spec := entry[0] if isinstance(entry, list) and entry else entry, str
                ):
                    self._declare_named(layer, spec)

    def _declare_file(self, path: str) -> None:
        if (text := self.run.read(Item(path, Kind.HOOK))) is None:
            return
        lines = {
            found[1]: text.count("\n", 0, found.start()) + 1
            for found in _DOTTED_WORD.finditer(text)
            if any(fnmatchcase(found[1], event) for event in self.declared.events)
        }
        reconfigures = bool(_CONFIG_HOOK.search(text))
        for event in lines or ["load"]:
            self._declare(path, event, paths.name(path), lines.get(event), reconfigures)

    def _declare_named(self, layer: Layer, spec: str) -> None:
        run = self.run
        local = paths.join(paths.parent(layer.path), spec.removeprefix("file://"))
        code = run.tree.text(local)  # a package's is not here
        reconfigures = code is None or bool(_CONFIG_HOOK.search(code))
        self._declare(layer.path, "load", spec, layer.cause("plugin", spec).line, reconfigures)
        if "/" in spec and run.tree.is_file(local) and not run.ledger.at(local):
            item, reason = Item(local, Kind.HOOK), f"{run.show(layer.path)} names it as a plugin"
            run.accept(item, reason, self.declared.fact, status=Status.ELIGIBLE, tier=Tier.INVOKED)

    def _declare(
        self, path: str, event: str, name: str, line: int | None, reconfigures: bool
    ) -> None:
        hook = Hook(
            path=path,
            event=event,
            command=name,
            reach=Reach.CODE,
            line=line,
            reconfigures=reconfigures,
        )
        self.admit(Registered(hook, Handler(event, None, {}, False)))
