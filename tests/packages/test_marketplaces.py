"""Plugins of marketplaces, Gemini extensions, and the list of what a source offers."""

import json
import os

import pytest
import yaml
from helpers import cli, cli_json, skill, write
from shelf import failure, install, lock_of, skills_in, standing_text

from whyload.cli import offers
from whyload.install.listing import Item
from whyload.install.place import Place
from whyload.install.planner import Install, InstallRequest

AGENT = "---\ndescription: Reviews code\n---\nReview.\n"
NEAR = {"name": "near", "source": "./plugins/near", "description": "Close by"}
FAR = {"name": "far", "source": {"source": "github", "repo": "acme/far"}}


def index(*plugins, **more):
    table = {"name": "shop", "owner": {"name": "x"}, "plugins": plugins, **more}
    return {".claude-plugin/marketplace.json": json.dumps(table)}


def plugin(name, *skills, at=""):
    files = {f"{at}skills/{one}/SKILL.md": skill(one) for one in skills}
    return {f"{at}.claude-plugin/plugin.json": json.dumps({"name": name}), **files}


def entries(root):
    return yaml.safe_load((root / "apm.yml").read_text())["dependencies"]["apm"]


@pytest.fixture
def market(shelf):
    shelf.publish("far", plugin("far", "distant"))
    shelf.publish("market", index(NEAR, FAR) | plugin("near", "close", at="plugins/near/"))
    return shelf


def test_a_plugin_installs_from_the_marketplace_or_from_its_own_repository(market):
    install(root := market.project(), "far@acme/market", "near@acme/market")
    assert skills_in(root) == ["close", "distant"]
    near = {"git": "acme/market", "path": "plugins/near"}
    assert entries(root) == ["https://github.com/acme/far.git", near]
    assert all(
        lock_of(root)["packages"][one]["commit"] for one in ("acme/far", "acme/market/plugins/near")
    )
    install(root, "far@shop", command="remove")  # known through the entry of near
    assert skills_in(root) == ["close"]
    assert "it has near" in failure(root, "naer@acme/market", status=2)


def test_a_marketplace_may_be_a_folder_and_its_address_names_the_package(market):
    root = market.project(files={f"shop/{name}": text for name, text in index(NEAR).items()})
    write(root, plugin("near", "close", at="shop/plugins/near/"))
    install(root, "near@./shop", "--allow", "near@./shop")
    assert (entries(root), skills_in(root)) == (["./shop/plugins/near"], ["close"])


def test_a_marketplace_is_not_installed_whole_unless_that_is_asked_for(market):
    root = market.project()
    assert "marketplace of 2 plugins: near and far" in failure(root, "acme/market", status=2)
    install(root, "acme/market", "--yes")
    assert skills_in(root) == ["close"]


SOURCE = {"shop": {"source": {"source": "github", "repo": "acme/market"}}}
URL = "https://github.com/acme/market.git"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("project/.claude/settings.json", json.dumps({"extraKnownMarketplaces": SOURCE})),
        ("home/.claude/plugins/known_marketplaces.json", json.dumps(SOURCE)),
        (
            "home/.codex/config.toml",
            f'[marketplaces.shop]\nsource_type = "git"\nsource = "{URL}"\n',
        ),
        (
            "home/.apm/marketplaces.json",
            json.dumps({"marketplaces": [{"name": "shop", "url": URL}]}),
        ),
        ("project/.claude-plugin/marketplace.json", index(FAR)[".claude-plugin/marketplace.json"]),
    ],
)
def test_a_marketplace_is_known_by_its_name(market, name, text):
    root = market.project()
    assert "far@OWNER/REPO" in failure(root, "far@shop", status=2)
    write(market.folder, {name: text})
    install(root, "far@shop")
    assert skills_in(root) == ["distant"]


def test_apms_marketplace_entry_is_given_its_repository(market):
    write(market.folder, {"home/.claude/plugins/known_marketplaces.json": json.dumps(SOURCE)})
    root = market.project("{name: far, marketplace: shop}  # why", "acme/market/plugins/near")
    assert "without --frozen" in failure(root, "--frozen")
    install(root)
    assert "- 'https://github.com/acme/far.git'  # why\n" in (root / "apm.yml").read_text()
    assert skills_in(root) == ["close", "distant"]


def test_a_remote_entry_keeps_its_folder_and_its_commit(shelf):
    commit = shelf.publish("far", plugin("far", "old", at="tools/far/"))
    shelf.publish("far", plugin("far", "new", at="tools/far/"))
    source = {"source": "git-subdir", "url": "acme/far", "path": "tools/far", "sha": commit}
    shelf.publish("market", index({"name": "far", "source": source}))
    install(root := shelf.project(), "far@acme/market")
    assert skills_in(root) == ["old"]


def test_plugins_that_share_a_folder_bring_only_their_own_parts(shelf):
    shared = {"source": "./", "strict": False}
    listed = index(
        {"name": "docs", "skills": ["./skills/pdf", "./skills/xlsx"], **shared},
        {"name": "art", "skills": ["./skills/paint"], "agents": ["./crew/critic.md"], **shared},
    )
    skills = {f"skills/{name}/SKILL.md": skill(name) for name in ("pdf", "xlsx", "paint", "spare")}
    shelf.publish("market", listed | skills | {"crew/critic.md": AGENT})
    install(root := shelf.project(), "docs@acme/market")
    assert entries(root) == [{"git": "acme/market", "skills": ["pdf", "xlsx"]}]
    install(root, "art@acme/market")
    assert entries(root)[1] == {"git": "acme/market", "alias": "art.plugin"}
    assert skills_in(root) == ["paint", "pdf", "xlsx"]
    assert (root / ".claude/agents/critic.md").exists()
    install(root, "art", command="remove")
    assert skills_in(root) == ["pdf", "xlsx"]
    assert not (root / ".claude/agents/critic.md").exists()


def test_a_plugin_needs_no_manifest_of_its_own(shelf):
    listed = index({"name": "crew", "source": "crew"}, metadata={"pluginRoot": "./all"})
    shelf.publish("market", listed | {"all/crew/agents/critic.md": AGENT})
    install(root := shelf.project(), "acme/market")
    assert (root / ".claude/agents/critic.md").exists()


def test_bad_entries_are_listed_beside_the_others_and_never_followed(market):
    outside = write(market.folder / "outside", plugin("outside", "secret"))
    bad = {
        "up": "../../outside",
        "absolute": str(outside),
        "file": {"source": "url", "url": market.repository("far").as_uri()},
        "path": {"source": "url", "url": str(market.repository("far"))},
        "helper": {"source": "url", "url": "ext::sh -c id"},
        "plain": {"source": "url", "url": "http://git.example.com/acme/far"},
        "option": {"source": "github", "repo": "acme/far", "ref": "--upload-pack=id"},
        "inner": {"source": "git-subdir", "url": "acme/far", "path": "../market"},
        "npm": {"source": "npm", "package": "far"},
        "gone": {"source": "github", "repo": "acme/gone"},
        "missing": "./missing",
        "odd": 7,
    }
    listed = index(*({"name": name, "source": one} for name, one in bad.items()), FAR, "text")
    market.publish("market", listed)
    root = market.project()
    items = cli_json(root, "install", "acme/market", "--list")["sources"][0]["items"]
    assert [item["name"] for item in items if item["problem"]] == list(bad)
    assert (items[-1]["source"], items[-1]["always_tokens"] > 0) == ("acme/far", True)
    message = failure(root, *(f"{name}@acme/market" for name in bad), status=2)
    assert message.count("also:") == len(bad) - 1
    assert skills_in(root) == []


def test_the_list_prices_each_item_and_writes_nothing(market):
    root = market.project()
    lines = [line.split() for line in install(root, "acme/market", "-l").stdout.splitlines()]
    rows = {line[0]: line for line in lines if line}
    assert rows["near"][1:] == [*rows["close"][1:3], "Close", "by"]
    assert int(rows["near"][1]) > 0
    assert not (root / "whyload.lock").exists()
    install(root, "near@acme/market")
    assert lock_of(root)["packages"]["acme/market/plugins/near"]["always-tokens"] == int(
        rows["near"][1]
    )
    assert "close" in cli(root, "list").stdout
    assert cli_json(root, "ls")["packages"][0]["skills"] == ["close"]


def test_a_picker_chooses_among_plugins_and_among_many_skills(market):
    market.publish("many", {f"skills/s{n}/SKILL.md": skill(f"s{n}") for n in range(12)})
    root, asked = market.project(), {}

    def pick(source, items):
        asked[source] = [item.name for item in items]
        return asked[source][-1:]

    request = InstallRequest(add=("acme/market", "acme/many", "acme/market/plugins/near"))
    Install(Place(root.as_posix(), dict(os.environ)), request, pick=pick).proof.apply()
    assert {source: len(names) for source, names in asked.items()} == {
        "acme/market": 2,
        "acme/many": 12,
    }
    assert skills_in(root) == ["close", "distant", "s9"]


@pytest.mark.parametrize(("keys", "picked"), [("\x1b[B\x1b[B \r", ["two"]), (" \r", None)])
def test_the_picker_follows_the_keys(keys, picked):
    from prompt_toolkit.application import create_app_session
    from prompt_toolkit.input import create_pipe_input
    from prompt_toolkit.output import DummyOutput

    items = [Item(kind="skill", name=name, always_tokens=9) for name in ("one", "two")]
    with create_pipe_input() as keyboard, create_app_session(keyboard, DummyOutput()):
        keyboard.send_text(keys)
        assert offers.pick("acme/many", items) == picked


EXTENSION = {
    "gemini-extension.json": json.dumps(
        {
            "name": "guard",
            "version": "1.0.0",
            "contextFileName": "GUARD.md",
            "mcpServers": {
                "scan": {"command": "node", "args": ["${extensionPath}${/}server.js"]},
                "web": {"httpUrl": "https://mcp.example/"},
            },
        }
    ),
    "GUARD.md": "CANARY-CONTEXT\n\n@./more.md\n",
    "more.md": "CANARY-IMPORTED\n",
    "server.js": "// nothing\n",
    "commands/guard/scan.toml": 'description = "Scan"\nprompt = "Scan {{args}}. See ~/.gemini/extensions/guard/more.md"\n',
    "skills/audit/SKILL.md": skill("audit"),
    "hooks/hooks.json": json.dumps(
        {"hooks": {"AfterTool": [{"matcher": "write_file", "hooks": [{"type": "command", "command": "true", "timeout": 5000}]}]}}
    ),
}  # fmt: skip


def test_a_gemini_extension_reaches_another_harness_whole(shelf):
    shelf.publish("guard", EXTENSION)
    root = shelf.project()
    install(root, "https://github.com/acme/guard", "--auto-update", "--allow", "all")
    assert "CANARY-CONTEXT" in standing_text(root) and "CANARY-IMPORTED" in standing_text(root)
    command = (root / ".claude/commands/guard-scan.md").read_text()
    assert "Scan $ARGUMENTS." in command and (root / command.split()[-1]).is_file()
    assert skills_in(root) == ["audit"]
    servers = json.loads((root / ".mcp.json").read_text())["mcpServers"]
    assert (root / servers["scan"]["args"][0]).is_file()
    assert (servers["web"]["type"], servers["web"]["url"]) == ("http", "https://mcp.example/")
    (group,) = json.loads((root / ".claude/settings.json").read_text())["hooks"]["PostToolUse"]
    assert (group["matcher"], group["hooks"][0]["timeout"]) == ("Write", 5)
    install(root, "--frozen", "--dry-run")


def test_an_extension_that_was_locked_as_its_skills_stays_so_until_it_moves(shelf, monkeypatch):
    files = {name: text for name, text in EXTENSION.items() if "hooks" not in name}
    shelf.publish("guard", files)
    root = shelf.project("acme/guard")
    with monkeypatch.context() as released:
        released.setattr("whyload.packages.extensions.extension_manifest", lambda package: None)
        install(root)
    install(root, "--frozen", "--dry-run")
    shelf.publish("guard", files)
    install(root, command="update")
    assert "CANARY-CONTEXT" in standing_text(root)


def test_the_lock_keeps_the_marketplace_of_a_plugin_from_elsewhere(market):
    market.publish(
        "market", index(NEAR, FAR | {"name": "afar"}) | plugin("near", "close", at="plugins/near/")
    )
    install(root := market.project(), "afar@acme/market")
    install(root, "--frozen")
    install(root, "near@shop")
    assert skills_in(root) == ["close", "distant"]
    install(root, "afar", command="remove")
    assert skills_in(root) == ["close"]


def test_a_plugin_that_is_a_list_of_skills_is_removed_by_its_name(shelf):
    listed = [
        {"name": f"{one}-kit", "source": "./", "skills": [f"./skills/{one}", "./skills/c"]}
        for one in "ab"
    ]
    shelf.publish(
        "market", index(*listed) | {f"skills/{one}/SKILL.md": skill(one) for one in "abcd"}
    )
    install(root := shelf.project(), "a-kit@acme/market", "b-kit@acme/market")
    install(root, "a-kit", command="remove")
    assert skills_in(root) == ["b", "c"]


@pytest.mark.parametrize(
    "written",
    [
        "near@acme/market",
        "acme/market@close",
        "github:acme/market/plugins/near",
        "https://github.com/acme/market/tree/HEAD/plugins/near",
    ],
)
def test_an_address_that_is_pasted_into_apm_yml_is_resolved(market, written):
    root = market.project(written)
    assert "without --frozen" in failure(root, "--frozen")
    assert "apm.yml now has" in install(root).stderr
    assert skills_in(root) == ["close"]
    install(root, "--frozen")


def test_an_extension_may_have_a_byte_order_mark(shelf):
    files = {"gemini-extension.json": '\ufeff{"name": "ext"}', "GEMINI.md": "Mind the gap.\n"}
    shelf.publish("ext", files)
    install(root := shelf.project(), "acme/ext")
    assert "Mind the gap." in standing_text(root)


def test_a_server_whose_url_is_left_blank_does_not_stop_its_plugin(shelf):
    servers = {"mail": {"type": "http", "url": ""}, "crm": {"url": "https://crm.example/mcp"}}
    files = {
        ".claude-plugin/plugin.json": '{"name": "sales"}',
        ".mcp.json": json.dumps({"mcpServers": servers}),
    }
    shelf.publish("sales", files)
    root = shelf.project("acme/sales")
    said = " ".join(install(root, "--allow", "all").output.split())
    assert "servers whose url is left blank" in said
    assert list(json.loads((root / ".mcp.json").read_text())["mcpServers"]) == ["crm"]
