"""The variables and managed settings that switch off whole parts of what loads."""

from enum import StrEnum

from whyload import paths
from whyload.formats.settings import dig, strings
from whyload.harnesses.claude.config import TRUTHS, Config
from whyload.harnesses.claude.facts import FACTS, SETTINGS_PAGE
from whyload.mechanisms.base import Mechanism
from whyload.mechanisms.settings import Layer, deciding
from whyload.model import Code, Problem
from whyload.runs.run import Run

VARIABLES = FACTS.observed(
    "settings",
    "CLAUDE_CODE_SIMPLE and CLAUDE_CODE_SAFE_MODE switch off instructions, memory, skills, "
    "subagents, hooks, servers and styles. CLAUDE_CODE_DISABLE_ATTACHMENTS drops the skill "
    "listing, mentions and all that a step would bring. A project's `env` sets none of the three. "
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS drops instructions and memory.",
    *("variable-simple", "variable-safe-mode", "variable-disable-attachments"),
    *("variable-no-attachments-skill", "variable-safe-mode-in-settings"),
    *("variable-in-user-settings", "variable-disable-claude-mds", "variable-disable-file-mentions"),
    *("variable-safe-mode-servers", "variable-no-scouts"),
)
POLICY = FACTS.documented(
    "settings",
    "In managed settings, `claudeMd` adds text after the managed CLAUDE.md, "
    "`allowManagedHooksOnly` stops all other hooks, and `strictPluginOnlyCustomization` stops the "
    "skills, subagents, hooks or servers of users and projects.",
    SETTINGS_PAGE,
)
MANAGED_ONLY = FACTS.observed(
    "settings",
    "`claudeMd`, `allowManagedHooksOnly` and `strictPluginOnlyCustomization` do nothing in a "
    "project's settings.",
    "settings-only-managed",
)


class Part(StrEnum):
    """The first four have the names by which `strictPluginOnlyCustomization` lists them."""

    SKILLS = "skills"
    AGENTS = "agents"
    HOOKS = "hooks"
    SERVERS = "mcp"
    INSTRUCTIONS = "instructions"
    STYLES = "styles"
    PLUGINS = "plugins"
    ATTACHMENTS = "attachments"  # the listing of skills, and the files that a step brings
    MENTIONS = "mentions"
    SCOUTS = "scouts"  # the built-in Explore and Plan agents


SIMPLE, _SAFE_MODE = "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE"
SIMPLE_TOKENS = 750  # its own prompt and tools in that mode, from their 3,465 characters
_NO_ATTACHMENTS = "CLAUDE_CODE_DISABLE_ATTACHMENTS"
_NO_MANAGED_SKILLS = "CLAUDE_CODE_DISABLE_POLICY_SKILLS"
TEXT_KEY, _HOOKS_KEY = "claudeMd", "allowManagedHooksOnly"
_PLUGINS_KEY = "strictPluginOnlyCustomization"
MANAGED_KEYS = (TEXT_KEY, _HOOKS_KEY, _PLUGINS_KEY)

_OF_PLUGINS = (Part.SKILLS, Part.AGENTS, Part.HOOKS, Part.SERVERS)
_OWN = (*_OF_PLUGINS, Part.INSTRUCTIONS, Part.STYLES, Part.PLUGINS)
_PARTS_OF = {
    SIMPLE: (*_OWN, Part.MENTIONS),
    _SAFE_MODE: _OWN,
    _NO_ATTACHMENTS: (Part.ATTACHMENTS, Part.MENTIONS),
    _NO_MANAGED_SKILLS: (Part.SKILLS,),
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS": (Part.INSTRUCTIONS,),
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS": (Part.MENTIONS,),
    "CLAUDE_CODE_DISABLE_EXPLORE_PLAN_AGENTS": (Part.SCOUTS,),
}
_NOT_FROM_PROJECTS = (SIMPLE, _SAFE_MODE, _NO_ATTACHMENTS)


class Modes(Mechanism):
    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._config = config = run.use(Config)
        self._policies = [layer for layer in config.layers if self.is_managed(layer.path)]
        self.on = {name: problem for name in _PARTS_OF if (problem := self._if_set(name))}

    def why_off(self, part: Part, path: str = "", *, of_plugin: bool = False) -> Problem | None:
        if not self.on and not self._policies:
            return None
        is_managed = self.is_managed(path)
        spared = {_NO_MANAGED_SKILLS: not is_managed, _SAFE_MODE: is_managed and part is Part.HOOKS}
        for name, problem in self.on.items():
            if part in _PARTS_OF[name] and not spared.get(name):
                return problem
        if is_managed or part not in _OF_PLUGINS:
            return None
        hooks, strict = self.policy(_HOOKS_KEY), self.policy(_PLUGINS_KEY)
        if part is Part.HOOKS and hooks and hooks.table[_HOOKS_KEY] is True:
            return self._by_policy(hooks, _HOOKS_KEY, "managed hooks")
        listed = strict.table[_PLUGINS_KEY] if strict and not of_plugin else None
        if strict and (listed is True or part in strings(listed)):
            return self._by_policy(strict, _PLUGINS_KEY, "those of plugins")
        return None

    def policy(self, key: str) -> Layer | None:
        """Return the managed settings that decide a key which counts nowhere else."""
        return deciding(self._policies, [key])

    def is_managed(self, path: str) -> bool:
        return paths.is_within(path, self._config.folders.managed)

    def _by_policy(self, layer: Layer, key: str, allowed: str) -> Problem:
        reason = f"`{key}` in {self.run.show(layer.path)} allows only {allowed}"
        return Problem(Code.DISABLED, reason, "ask your administrator", (layer.cause(key),), POLICY)

    def _if_set(self, name: str) -> Problem | None:
        layers = self._config.layers
        if name in _NOT_FROM_PROJECTS:
            personal = self._config.folders.personal
            layers = [x for x in layers if paths.parent(x.path) == personal or x in self._policies]
        layer = deciding(layers, ["env", name])
        value = dig(layer.table, "env", name) if layer else self.run.env.variables.get(name, "")
        if str(value).strip().lower() not in TRUTHS:
            return None
        causes = (layer.cause("env", name),) if layer else ()
        return Problem(Code.DISABLED, f"{name} is set", "unset it", causes, VARIABLES)
