"""Warn where a package is not what the user may expect: it lacks files, or is on another host."""

from collections.abc import Iterator, Sequence

from whyload import paths
from whyload.install.siblings import folders_of
from whyload.packages.contents import Contents
from whyload.packages.manifest import Entry
from whyload.packages.package import Package
from whyload.packages.sources import GITHUB, HOST_VARIABLE, host_of, is_short
from whyload.packages.support import Shipped
from whyload.wording import series


def missing_lfs_files(contents: Contents, installed: Sequence[Shipped]) -> Iterator[str]:
    unasked = folders_of(contents.shipped) - folders_of(installed)
    if needed := sorted(p for p in contents.pointers if not unasked & {*paths.upward(f"/{p}")}):
        yield (
            f"{contents.package.id} keeps {series(needed, most=12)} in Git LFS, which whyload "
            "does not fetch; install from a clone that has the files, as ./folder"
        )


def public_despite_variable(package: Package, entries: Sequence[Entry]) -> Iterator[str]:
    hosts, is_public = package.site.hosts, host_of(package.pin.source.url or "") == GITHUB
    is_named_short = any(is_short(entry.git or "") for entry in entries)
    if is_public and is_named_short and hosts.named and hosts.default != GITHUB:
        yield (
            f"{package.id} stays on {GITHUB}, where it is locked, although {HOST_VARIABLE} is "
            "set; write its host in apm.yml to settle it"
        )
