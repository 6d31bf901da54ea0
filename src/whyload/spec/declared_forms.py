"""The forms that follow from a declaration alone.

A harness with no `writing` module is served by these, and one that has it may use any of them.
"""

from collections.abc import Iterator
from typing import Any

from whyload.mechanisms import locations
from whyload.mechanisms.locations import Location
from whyload.model import TEXT_KINDS, Kind
from whyload.spec import forms as write
from whyload.spec.forms import Form, Primitive, Setting
from whyload.spec.harness import Harness, Place, is_private_name


def forms(harness: Harness, primitive: Primitive, personal: bool) -> Iterator[Form]:
    """Leave out agents, commands, hooks and servers, whose fields no declaration gives."""
    if primitive.kind is Kind.SKILL:
        yield from skill_folders(harness, primitive, personal)
    elif primitive.kind in TEXT_KINDS:
        yield from rule_pages(harness, primitive, personal)
        yield from shared_texts(harness, primitive, personal)


def skill_folders(harness: Harness, skill: Primitive, personal: bool) -> list[Form]:
    roots = harness.folders_for(Kind.SKILL, personal=personal)
    return [write.skill_folder(root, skill) for root in roots]


def rule_pages(harness: Harness, rule: Primitive, personal: bool) -> list[Form]:
    header = {harness.scope_key: list(rule.globs) or None} if harness.scope_key else {}
    body = rule.body if harness.scope_key else rule.standing_text
    return [
        write.page(path, header, body)
        for path in paths_for(harness, Kind.RULE, rule.name, personal)
    ]


def shared_texts(harness: Harness, primitive: Primitive, personal: bool) -> list[Form]:
    """Offer a block in each instruction file: the root's, and that of the rule's own folder."""
    chain = harness.instructions
    if personal:
        files = locations.from_home(chain.personal, harness.home)
        return [write.shared_text(file, primitive.standing_text) for file in files[:1]]
    names = [place.pattern for place in harness.places if place.kind is Kind.INSTRUCTION]
    places = [("", primitive.standing_text)]
    places += [(f"{primitive.folder}/", primitive.body)] if primitive.folder else []
    shared = [name for name in names if not is_private_name(name)]
    return [write.shared_text(folder + name, text) for folder, text in places for name in shared]


def paths_for(harness: Harness, kind: Kind, name: str, personal: bool) -> list[str]:
    """List where a file of one of its collections could go, the usual place first."""
    roots = harness.folders_for(kind, personal=personal)
    return [
        Place(kind, f"{root}/{harness.collections[kind].files}").path_for(name) for root in roots
    ]


def settings_file(harness: Harness, personal: bool) -> str:
    return usual_file(harness, harness.settings.files if harness.settings else (), personal)


def usual_file(harness: Harness, files: tuple[Location, ...], personal: bool) -> str:
    found = locations.from_home(files, harness.home) if personal else locations.in_project(files)
    return found[0]


def settings_hook(
    harness: Harness, hook: Primitive, personal: bool, matchers: list[str | None] | None = None
) -> list[Form]:
    """Offer a hook in the settings, with its event, tools and timeout in the harness's terms."""
    system = harness.hooks
    if not system or not (event := system.by_standard_name.get(hook.fields["event"])):
        return []
    root = "$HOME" if personal else f"${system.folder_variables[0]}"
    timeout: dict[str, Any] = {}
    if "timeout" in hook.fields:
        timeout[system.timeout.key] = int(hook.fields["timeout"] * system.timeout.per_second)
    if matchers is None:
        matchers = [write.translated_matcher(hook, system.tool_names)]
    groups = (write.hook_group(hook, root, matcher, **timeout) for matcher in matchers)
    file = settings_file(harness, personal)
    items = tuple(Setting(file, ("hooks", event), group, is_item=True) for group in groups)
    return [Form(settings=items, intrusion=write.SHARED_FILE)]
