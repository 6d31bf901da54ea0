"""Extensions: folders in ~/.gemini/extensions that bring context, skills, agents and more."""

from msgspec import Struct

from whyload import paths
from whyload.formats.settings import parse_json, strings
from whyload.harnesses.gemini.facts import FACTS
from whyload.harnesses.gemini.settings import Layer, Settings
from whyload.session import Run

EXTENSIONS = FACTS.observed(
    "instruction files",
    "Each extension in ~/.gemini/extensions adds its context file, before the project's, and its "
    "skills.",
    "private-memory-and-extension",
)


class Extension(Struct, frozen=True):
    name: str
    folder: str
    manifest: Layer

    @property
    def context_files(self) -> list[str]:
        names = strings(self.manifest.table.get("contextFileName")) or ["GEMINI.md"]
        return [paths.join(self.folder, name) for name in names]


def active_extensions(run: Run, settings: Settings) -> list[Extension]:
    root, found = paths.child(settings.user_folder, "extensions"), []
    for name in sorted(run.tree.listing(root)):
        folder = paths.child(root, name)
        path = paths.child(folder, "gemini-extension.json")
        table = run.read_settings(path, parse_json, EXTENSIONS)
        if table and isinstance(table.get("name"), str) and table.get("version"):
            manifest = Layer(path, table, run.tree.text(path) or "")
            found.append(Extension(table["name"], folder, manifest))
    return found
