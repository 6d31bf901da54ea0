"""Repairs that leave a file where it is, by the ways that `sync` has: a symlink or a setting."""

from collections.abc import Iterator
from functools import partial

from whyload import paths
from whyload.placement.placing import link_to, with_setting
from whyload.placement.references import References
from whyload.repair.subject import Repair, Subject
from whyload.repair.switching import settings_edit
from whyload.spec.harness import is_private_name


def ways_to(subject: Subject, path: str) -> References:
    owner = subject.candidate.owner or subject.workspace.env.root
    return References(subject.workspace, subject.harness, path, owner)


def links(subject: Subject, link: str, target: str) -> Iterator[Repair]:
    """Make a new link, or take the place of one that leads nowhere."""
    if ways_to(subject, target).can_link(link):
        made = link_to(subject.tree, link, target)
        yield Repair(f"make {subject.show(link)} a symlink to {made.target}", {link: made})


def listings(subject: Subject) -> Iterator[Repair]:
    """List the file in the harness's settings, where that is what its suggestion says."""
    is_shared = subject.is_in_project(subject.path) and not is_private_name(
        paths.name(subject.path)
    )
    for form in ways_to(subject, subject.path).as_listed_file() if is_shared else ():
        (setting,) = form.settings
        key, file = ".".join(setting.keys), paths.join(subject.workspace.env.root, setting.file)
        if f"under `{key}`" in subject.problem.fix:
            summary = f'add "{setting.value}" to `{key}` in {subject.show(file)}'
            yield from settings_edit(subject, file, summary, partial(with_setting, setting=setting))
