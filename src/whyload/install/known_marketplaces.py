"""Find the marketplace that the NAME in PLUGIN@NAME stands for."""

from collections.abc import Iterator

from msgspec.structs import replace

from whyload import paths
from whyload.errors import WhyloadError
from whyload.formats.settings import Table, dig, parse_or_empty, strings
from whyload.install.browsing import Browser
from whyload.install.place import GLOBAL_FOLDER
from whyload.mechanisms.plugins import Plugins
from whyload.model import Scenario
from whyload.packages import catalog
from whyload.packages.manifest import Entry
from whyload.packages.sources import is_local
from whyload.runs.run import Run, StartFailure
from whyload.wording import nearest, series

_APM_REGISTER = f"{GLOBAL_FOLDER}/marketplaces.json"
_INDEX_FOLDERS = (".claude-plugin", "plugin", ".github", "plugins", ".agents")


def locate(browser: Browser, name: str, plugin: str) -> Entry:
    """Ask the project, the agents, APM and apm.yml's repositories, then try the makers' own."""
    known = []
    for found in (_own, _of_agents, _of_apm, of_dependencies, _built_in):
        for its_name, source in found(browser):
            if its_name.casefold() == name.casefold():
                return source if isinstance(source, Entry) else _entry(browser, its_name, source)
            known.append(its_name)
    hint = f"name its repository: {plugin}@OWNER/REPO"
    if known := nearest(name, known, most=3) or sorted(set(known)):
        hint += f". Known here: {series(known, most=8)}"
    raise WhyloadError(f"no marketplace called {name} is known here", hint)


def _own(browser: Browser) -> Iterator[tuple[str, Entry | Table]]:
    place = browser.place
    for folder in dict.fromkeys([place.folder, place.launch.env.root]):
        yield from ((name, Entry(path=folder)) for name in catalog.names_at(place.disk, folder))


def _of_agents(browser: Browser) -> Iterator[tuple[str, Entry | Table]]:
    launch = browser.place.launch
    for harness in (one for one in launch.harnesses if one.plugins and one.plugins.indexes):
        try:
            run = Run(harness, launch.tree, launch.env, Scenario())
            yield from run.use(Plugins).marketplace_sources().items()
        except StartFailure:
            continue  # `check` says what is wrong with its settings


def _of_apm(browser: Browser) -> Iterator[tuple[str, Entry | Table]]:
    place = browser.place
    register = parse_or_empty(place.disk.text(paths.join(place.site.home, _APM_REGISTER)))
    listed = register.get("marketplaces")
    for row in listed if isinstance(listed, list) else ():
        for name in strings(dig(row, "name")):
            short = f"{row.get('host') or 'github.com'}/{row.get('owner')}/{row.get('repo')}"
            yield name, {"url": row.get("url") or short, "ref": row.get("ref") or row.get("branch")}


def of_dependencies(browser: Browser) -> Iterator[tuple[str, Entry]]:
    """Yield the marketplaces in apm.yml's repositories, and those of installed plugins."""
    for dependency in browser.record.project.dependencies:
        entry = dependency.entry
        if dependency.source.url:
            git = dependency.source.url if dependency.source.path else entry.git
            entry = Entry(git=git, ref=dependency.ref, allow_insecure=entry.allow_insecure)
        yield from _around(browser, dependency.entry, entry)
    for url in dict.fromkeys(one.marketplace for one in browser.lock.packages.values()):
        if url:
            yield from _around(browser, Entry(git=url), Entry(git=url))


def _around(browser: Browser, entry: Entry, repository: Entry) -> Iterator[tuple[str, Entry]]:
    try:
        package = browser.open(entry)
    except WhyloadError:
        return  # the install reports it, if it is a dependency
    for top in [package.bound] if repository.git else paths.upward(package.folder)[:3]:
        found = repository if repository.git else Entry(path=top)
        yield from ((name, found) for name in catalog.names_at(package.tree, top))


def _built_in(browser: Browser) -> Iterator[tuple[str, Entry | Table]]:
    for declared in (harness.plugins for harness in browser.place.launch.harnesses):
        for name, repository in declared.makers_marketplaces.items() if declared else ():
            yield name, {"repo": repository}


def _entry(browser: Browser, name: str, source: Table) -> Entry:
    """Read an agent's record, which names a repository, a folder, or the index in either."""
    address = next((one for key in ("repo", "url") for one in strings(source.get(key))), "")
    inner = "".join(strings(source.get("path"))[:1])
    if not address or is_local(address):
        if not (written := address or inner):
            hint = "name its repository instead: PLUGIN@OWNER/REPO"
            raise WhyloadError(f"the marketplace {name} is in no repository or folder", hint)
        place = browser.place
        base = place.site.home if written.startswith("~/") else place.launch.env.root
        return Entry(path=_above_index(paths.join(base, written.removeprefix("~/"))))
    if address.endswith(".json"):
        hint = "name the plugin's own repository instead"
        raise WhyloadError(f"the marketplace {name} is a file on the web, and not in git", hint)
    entry = catalog.remote_entry(source)
    return replace(entry, path=_above_index(f"/{entry.path}").strip("/"))


def _above_index(path: str) -> str:
    if path.endswith(".json"):
        path = paths.parent(path)
        while paths.name(path) in _INDEX_FOLDERS:
            path = paths.parent(path)
    return path
