"""Name every bad entry of apm.yml in one run, whichever step would have met it."""

from collections.abc import Iterator
from contextlib import contextmanager

from whyload.errors import Refusal, WhyloadError, raise_together
from whyload.install.browsing import Browser, NoVersion
from whyload.install.place import Place
from whyload.packages.addresses import address_in_manifest
from whyload.packages.manifest import FILE_NAME, Item, blaming, package_items
from whyload.packages.store import Store
from whyload.tree import OverlayTree, Tree


@contextmanager
def with_other_faults(place: Place, tree: Tree, store: Store) -> Iterator[None]:
    """Add to an error what is wrong with each entry: its spelling, its source or its skills."""
    try:
        yield
    except Refusal:
        raise
    except WhyloadError as error:
        told = "\n".join([str(error), *error.details])
        raise_together([error, *(e for e in _faults(place, tree, store) if str(e) not in told)])


def _faults(place: Place, tree: Tree, store: Store) -> Iterator[WhyloadError]:
    path = place.record().manifest_path
    items = [i for i in package_items(tree.text(path) or "") if not address_in_manifest(i.value)]
    # The entries are tried one by one against an empty manifest, since this one may not parse.
    record = place.record(OverlayTree(tree, {path: b""}))
    with Browser(place, record, store) as browser:
        for item in items:
            try:
                _try(browser, item)
            except NoVersion:
                continue  # the solver explains that, with what else asks for the package
            except WhyloadError as error:
                yield error


def _try(browser: Browser, item: Item) -> None:
    entry = item.entry()
    with blaming(FILE_NAME, item.line):
        browser.trust(entry)
    browser.offer(entry).skills_for(entry)
