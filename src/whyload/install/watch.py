"""The files whose change could give an install something to do."""

from whyload import config, paths
from whyload.edits import journal
from whyload.install.linking import folder_of
from whyload.install.merging.sides import Repository
from whyload.install.merging.unfinished import SIGNS_OF_MERGING
from whyload.install.planner import Install
from whyload.packages.package import PROJECT


def watched(install: Install) -> tuple[set[str], set[str]]:
    """Files, folders' listings among them, and folders to watch at every depth."""
    place, lock, root = install.place, install.lock, install.place.launch.env.root
    names = {name for _, name, _ in lock.owned_files()} | {".gitignore"}
    names |= {spot.file for spot in lock.blocks} | {row.file for row in lock.settings}
    forms = (form for one in install.placements for form in one.forms)
    unlinked = (form for form in forms if folder_of(form) not in install.linker.links)
    names |= {name for form in unlinked for name in form.paths}
    owners = {"", *(one.primitive.folder or "" for one in install.placements)}
    for harness in place.launch.outlines:
        spots = {spot.folder if "*" in spot.pattern else spot.pattern for spot in harness.places}
        names |= {f"{owner}/{spot}".strip("/") for spot in spots if spot for owner in owners}
    files = {paths.join(place.base, name) for name in names}
    files |= {install.record.manifest_path, install.record.lock_path, install.adoption.path}
    files.add(paths.child(journal.root_for(place.base), journal.FILE_NAME))
    # A merge can bring files and pins that nothing above would notice.
    if repository := Repository.around(place):
        files |= {paths.child(repository.git_folder, name) for name in SIGNS_OF_MERGING}
    between = paths.upward(place.launch.env.cwd, root)
    files |= {
        paths.child(at, name)
        for at in (place.folder, *between)
        for name in (config.FILE_NAME, "apm.yml")
    }
    local = (p for name, p in install.closure.items() if not p.pin.commit and name != PROJECT)
    sources = {paths.child(place.folder, ".apm"), *(package.folder for package in local)}
    return files, sources | _own_sources(install)


def _own_sources(install: Install) -> set[str]:
    """Folders that the project's own sources link to."""
    disk, own = install.place.disk, install.selection.contents[PROJECT]
    found = (paths.join(install.place.folder, name) for name in own.sources)
    return {paths.parent(real) for path in found if (real := disk.resolve(path)) and real != path}
