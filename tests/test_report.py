"""The report page, in a real Chromium where there is one."""

import json
import shutil

import pytest
from helpers import cli, cli_json, example_files, git, repository, skill, write
from playwright.sync_api import sync_playwright
from replay.runs import NAMES, Run

from whyload.html_report import past, render

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "</script><img src=x onerror=alert(1)>"
INVOICES = "services/billing/api/invoices.py"
CART = "apps/web/src/Cart.tsx"
PHONE = {"width": 360, "height": 800}


@pytest.fixture(scope="module")
def made():
    """The shop and its report are made once, by the first test that needs them."""
    return {}


@pytest.fixture
def shop(made, tmp_path_factory):
    if not made:
        rule = f'---\npaths: "{HOSTILE}"\n---\nText.\n'
        files = example_files() | {".claude/rules/$x&amp;.md": rule}
        made["shop"] = repository(tmp_path_factory.mktemp("report") / "shop", files)
        cli(made["shop"], "report", "-o", made["shop"].parent / "report.html")
    return made["shop"]


@pytest.fixture(scope="module")
def window():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        page, trouble = browser.new_page(offline=True), []
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on("request", lambda one: "/report.html" in one.url or trouble.append(one.url))
        yield page, trouble


@pytest.fixture
def tab(window):
    """The tests share one tab, as a new one costs more than most tests do."""
    page, trouble = window
    trouble.clear()
    page.set_viewport_size({"width": 1280, "height": 720})
    page.emulate_media(color_scheme="light")
    yield page
    assert trouble == []


@pytest.fixture
def page(tab, shop):
    visit(tab, shop.parent / "report.html")
    return tab


def visit(page, file, address=""):
    page.goto(file.as_uri() + address)
    page.wait_for_selector("#harnesses [aria-pressed=true]", state="attached")


def show(page, folder, html):
    visit(page, write(folder, {"report.html": html}) / "report.html")


def show_project(page, root, *arguments, env=None):
    show(page, root.parent, cli(root, "report", "-o", "-", *arguments, env=env).stdout)


def choose(page, agent):
    page.click(f"#harnesses [value={agent}]")


def rows(page, table):
    script = "rows => rows.map(row => [...row.cells].map(cell => cell.innerText))"
    return page.locator(f"{table} tbody tr").evaluate_all(script)


def view_of(page):
    return page.evaluate(
        """() => [
          document.querySelector("#harnesses [aria-pressed=true]").value, file.value,
          tile.innerText.split(":")[0], search.value,
          document.querySelector("#marks [aria-pressed=true]")?.value ?? "",
          document.getElementById("for").value,
        ]"""
    )


def why_of(page, cell):
    page.locator(f'#matrix [aria-label^="{cell}"]').click()
    text = page.inner_text("#why")
    page.keyboard.press("Escape")
    return text


def test_a_report_replaces_only_a_report(tmp_path):
    root = repository(tmp_path, {"AGENTS.md": f"@{HOSTILE}\n", "CLAUDE.md": "@AGENTS.md\n"})
    names = ("r.html", "r.html", "AGENTS.md")
    assert [cli(root, "report", "-o", root / name).exit_code for name in names] == [0, 0, 1]


def test_the_page_leads_with_the_terminals_answer_and_the_dearest_agent(page, shop):
    opening = cli(shop, "show", columns=500).stdout.splitlines()[0]
    assert page.inner_text("#headline") == opening
    agents = page.locator("#costs .agent").all_inner_texts()
    assert agents == ["copilot", "claude", "codex", "gemini"]
    assert "skill listing" not in page.inner_text("#costs")  # it is far from its limit


def test_the_address_holds_the_view_through_a_reload_and_back_and_forward(page):
    first = view_of(page)
    choose(page, "claude")
    page.click('#treemap [aria-label^="services/billing/:"]', position={"x": 9, "y": 9})
    in_billing = view_of(page)
    page.fill("#file", "")
    page.locator("#file").press_sequentially(CART[:4])
    page.fill("#file", CART)
    page.fill("#search", "a&b #")
    page.click("#marks [value=never]")
    page.select_option("#for", "codex")
    page.click("#summary a")
    last = ["claude", CART, "services/billing/", "a&b #", "never", "codex"]
    page.reload()
    assert view_of(page) == last
    for steps, expected in ((-4, in_billing), (-2, first), (6, last)):
        page.evaluate(
            "steps => new Promise(done => { onpopstate = () => done(); history.go(steps) })", steps
        )
        assert view_of(page) == expected


def test_a_stale_address_falls_back_and_says_so(page, shop):
    stale = "#agent=gone&folder=services/billing/old&mark=constructor&for=%E0%A4%A&x=1"
    visit(page, shop.parent / "report.html", stale)
    page.wait_for_selector("#stale")
    agent, _, *rest = view_of(page)
    assert [agent, *rest] == ["copilot", "services/billing/", "", "", ""]
    assert "no agent “gone”" in page.inner_text("#stale")
    assert "no folder “services/billing/old”" in page.inner_text("#stale")
    choose(page, "claude")
    assert page.locator("#stale").is_hidden()


def test_the_arrivals_are_those_of_trace_with_the_largest_first(page, shop):
    page.fill("#file", INVOICES)
    for harness in ("claude", "copilot"):
        choose(page, harness)
        loads = cli_json(shop, "trace", INVOICES, f"--harness={harness}")["traces"][0]["loads"]
        shown = rows(page, "#arrivals")
        tokens = [int(row[2].replace(",", "")) for row in shown]
        later = {what.splitlines()[0] for what, when, _ in shown if when != "launch"}
        assert later == {load["path"] for load in loads if load["step"]}
        assert tokens == sorted(tokens, reverse=True)
        assert sum(tokens) == sum(load["tokens"] for load in loads)
        assert page.inner_text("#arrivals strong") == f"{sum(tokens):,} tokens"


def test_an_import_has_its_own_row_that_says_it_is_sent_twice(page):
    choose(page, "copilot")
    twice = "AGENTS.md\nsent 2 times: directly and imported by CLAUDE.md"
    assert [twice, "launch", "320"] in rows(page, "#arrivals")
    assert ["CLAUDE.md", "launch", "5"] in rows(page, "#arrivals")
    assert "the list of 1 subagent" in page.inner_text("#arrivals")


def test_an_import_that_comes_again_with_a_read_says_so(tab, tmp_path):
    files = {"AGENTS.md": "Be brief.\n", "api/GEMINI.md": "@notes.md\n", "api/x.py": ""}
    files |= {"api/notes.md": "Long. " * 50, "GEMINI.md": "@api/notes.md\n"}
    show_project(tab, repository(tmp_path / "again", files), "--harness=gemini")
    tab.fill("#file", "api/x.py")
    notes = {when: what for what, when, _ in rows(tab, "#arrivals") if what.startswith("api/notes")}
    assert notes == {
        "launch": "api/notes.md\nimported by GEMINI.md",
        "read": "api/notes.md\nimported by api/GEMINI.md; sent again, as it also came at launch",
    }


def test_the_file_box_takes_a_path_as_it_is_pasted(page):
    page.fill("#file", CART)
    exact = page.inner_text("#arrivals")
    windows = CART.replace("/", "\\")
    for typed in (f"./{CART}:12", windows, f'"C:\\shop\\{windows}" ', f"/x/shop/apps/../{CART}"):
        page.fill("#file", typed)
        assert page.inner_text("#arrivals") == exact
    page.fill("#file", "cart.tsx")
    page.keyboard.press("Enter")
    assert page.input_value("#file") == CART


def test_a_new_file_gets_an_estimate_or_a_floor_and_is_marked(page, shop):
    choose(page, "claude")
    new = "services/billing/api/refunds.py"
    loads = cli_json(shop, "trace", new, "--harness=claude")["traces"][0]["loads"]
    page.fill("#file", new)
    assert f"an estimate from {INVOICES}" in page.inner_text(".guess")
    total = sum(load["tokens"] for load in loads)
    assert page.inner_text("#arrivals strong") == f"About {total:,} tokens"
    unlikes = (
        "services/billing/api/new.go",
        "services/billing/NEW.md",
        "jobs/new.py",
        "./voices.py",
    )
    for unlike in (*unlikes, "apps/web/src/Cart.test.tsx"):
        page.fill("#file", unlike)
        assert "cannot tell" in page.inner_text(".guess")
        assert page.inner_text("#arrivals strong") == "At least 232 tokens"
    choose(page, "codex")
    assert page.inner_text("#arrivals strong") == "160 tokens"
    page.fill("#file", f"../{CART}")
    assert page.inner_text("#arrivals").startswith("That path is outside the project")


def test_the_path_stays_when_the_agent_changes(page):
    for typed in (None, "not/there.py"):
        if typed:
            page.fill("#file", typed)
        before = page.input_value("#file")
        for agent in ("codex", "claude"):
            choose(page, agent)
            assert page.input_value("#file") == before


def test_a_folders_caption_covers_all_that_is_in_it(page):
    choose(page, "claude")
    page.click('#treemap [aria-label^="services/billing/:"]', position={"x": 9, "y": 9})
    caption = page.inner_text("#tile")
    assert caption.startswith("services/billing/: 4 files") and caption.endswith("6,432 at most")


def test_a_small_dear_folder_of_a_large_project_heads_the_ranking(tab, tmp_path):
    files = {f"lib/m{n // 50}/f{n}.js": "" for n in range(500)} | {"ops/db/up.sql": ""}
    files |= {f".claude/rules/r{n}.md": f"Rule {n}.\n" for n in range(30)}
    files[".claude/rules/js.md"] = '---\npaths: "**/*.js"\n---\nShort.\n'
    files[".claude/rules/sql.md"] = '---\npaths: "ops/**"\n---\n' + "Long. " * 500
    show_project(tab, repository(tmp_path / "large", files), "--harness=claude")
    first, second = rows(tab, "#ranking")
    assert first[0] == "ops/db/" and first[1].startswith(".claude/rules/sql.md (")
    assert "and 9 more folders" in second[0]
    tab.fill("#file", "lib/m0/f0.js")
    tab.click("#ranking button")
    assert view_of(tab)[1:3] == ["ops/db/up.sql", "ops/db/"]
    assert rows(tab, "#arrivals")[0][0] == ".claude/rules/sql.md"
    scrolled = "all => all.filter(one => one.scrollHeight > one.clientHeight + 2).length"
    assert tab.locator("#arrivals, #arrivals > *").evaluate_all(scrolled) == 0


def test_settings_are_not_shown_as_paid_for(page):
    assert [".codex/config.toml", "\u2013", "never", "settings", "never", "never"] in rows(
        page, "#matrix"
    )
    assert "every request" not in why_of(page, ".codex/config.toml in codex")


def test_never_can_be_filtered_by_agent(page):
    page.fill("#search", "SKILL.md")
    page.click("#marks [value=never]")
    assert len(rows(page, "#matrix")) == 2
    page.select_option("#for", "copilot")
    assert [row[0] for row in rows(page, "#matrix")] == [".claude/skills/release/SKILL.md"]
    assert page.inner_text("#marks [value=never]") == "never 1"


def test_no_cell_advises_loading_a_vendored_file(page):
    for agent in ("claude", "codex", "gemini"):
        assert "Suggestion\nleave it so" in why_of(page, f"vendor/leftpay/AGENTS.md in {agent}")
    assert "exclude it" in why_of(page, "vendor/leftpay/AGENTS.md in copilot")


def test_a_plain_reason_comes_before_the_phase(page):
    expected = "not loaded\nWhy\nit reads only files named GEMINI.md [materialize]"
    assert expected in why_of(page, "AGENTS.md in gemini")


def test_a_cell_opens_its_why_by_keyboard(page):
    page.fill("#search", "release skill")
    page.focus("#for")
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert "not valid YAML" in page.inner_text("#why")
    page.keyboard.press("Escape")
    assert page.locator("#why").is_hidden()


def test_a_cell_has_the_notes_of_why(page):
    page.locator('#matrix [aria-label^="AGENTS.md in copilot"]').click()
    assert "it is sent 2 times" in page.inner_text("#why")


def test_the_map_keeps_the_focus_through_a_resize(page):
    page.locator("#treemap .outer").first.focus()
    page.evaluate("dispatchEvent(new Event('resize'))")
    assert page.locator("#treemap :focus").count() == 1


def test_a_folder_of_the_treemap_opens_and_shows_its_heaviest_file(page):
    page.locator('#treemap [aria-label^="services/billing/:"]').first.press("Enter")
    assert "services" in page.inner_text("#crumbs")
    assert page.input_value("#file").endswith(".py")
    page.keyboard.press("Backspace")
    assert "services" not in page.inner_text("#crumbs")


def test_a_mark_keeps_only_the_files_that_have_it(page):
    page.locator("#marks [value=shadowed]").click()
    assert page.locator("#matrix tbody th").all_inner_texts() == [
        "vendor/leftpay/AGENTS.md (vendored)"
    ]


def test_a_phone_shows_whole_paths_and_each_cells_agent(page):
    page.set_viewport_size(PHONE)
    page.fill("#file", "services/billing/migrations/0042_add_due_date.py")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    is_whole = "file.scrollWidth <= file.clientWidth && file.scrollHeight <= file.clientHeight"
    assert page.evaluate(is_whole)
    names = [cell.splitlines()[0] for cell in rows(page, "#matrix")[-1][2:]]
    assert names == ["claude", "codex", "copilot", "gemini"]


def test_the_repositorys_text_stays_text(page, shop):
    assert HOSTILE not in (shop.parent / "report.html").read_text("utf-8")
    assert HOSTILE in page.inner_text("#findings")
    assert page.locator("img").count() == 0


def test_light_and_dark(page):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.click("#theme")
    assert background() == light


def test_an_empty_project_says_so_and_is_not_praised(tab, tmp_path):
    show_project(tab, repository(tmp_path / "empty", {}))
    assert tab.inner_text("#headline").startswith("There is no agent context in empty.")
    assert "fault" not in tab.inner_text("body") and not tab.inner_text("main").strip()


def test_servers_and_plugins_have_their_costs(tab, tmp_path):
    settings = {"enabledPlugins": {"kit@ours": True}, "enableAllProjectMcpServers": True}
    listed = {
        "name": "ours",
        "owner": {"name": "us"},
        "plugins": [{"name": "kit", "source": "./kit"}],
    }
    files = {
        ".mcp.json": json.dumps({"mcpServers": {"db": {"command": "db-server"}}}),
        ".claude/settings.json": json.dumps(settings),
        "market/.claude-plugin/marketplace.json": json.dumps(listed),
        "market/kit/.claude-plugin/plugin.json": '{"name": "kit"}',
        "market/kit/skills/tidy/SKILL.md": skill("tidy"),
    }
    root = repository(tmp_path / "extended", files)
    known = {"ours": {"source": {"source": "directory"}, "installLocation": str(root / "market")}}
    home = write(tmp_path / "home", {".claude/plugins/known_marketplaces.json": json.dumps(known)})
    env = dict.fromkeys(["HOME", "USERPROFILE"], str(home))
    show_project(tab, root, "--harness=claude", "--personal", env=env)
    (plugin,) = cli_json(root, "show", "--harness=claude", env=env)["harnesses"][0]["plugins"]
    figures = [str(plugin["always"]), str(plugin["on_demand"])]
    assert rows(tab, "#plugins") == [["kit@ours\n1 skill", "claude", *figures]]
    assert rows(tab, "#servers") == [["db", "not measured"]]
    assert tab.inner_text("#costs code") == "whyload measure"
    assert tab.inner_text("#arrivals strong").startswith("At least")


@pytest.fixture
def grown(tmp_path):
    root = repository(tmp_path / "grown", {"CLAUDE.md": "Short.\n"}, commit=True)
    for subject, words in ((HOSTILE, 200), ("Trim it", 50)):
        git(write(root, {"CLAUDE.md": "Word. " * words}), "commit", "-qam", subject)
    return root


def test_the_history_is_that_of_the_command_and_subjects_stay_text(tab, grown):
    show_project(tab, grown)
    costs = [str(point["always"]["claude"]) for point in cli_json(grown, "history")["points"]]
    assert rows(tab, "#history") == [["claude", "", *costs]]
    assert tab.locator("#history .subject").all_inner_texts() == [HOSTILE, "start"]
    assert tab.locator("img").count() == 0


def test_the_history_is_bounded_and_left_out_if_git_cannot_give_it(grown, monkeypatch):
    monkeypatch.setattr(past, "MOST_COMMITS", 2)
    history = cli_json(grown, "report")["history"]
    assert (history["commits"], history["start"]["subject"]) == (2, "start")
    (grown / ".git/refs/heads/main").write_text("1" * 40 + "\n")
    assert cli_json(grown, "report")["history"] is None


def test_the_map_opens_on_an_agent_for_which_folders_differ(tab, tmp_path):
    files = {"AGENTS.md": "Long. " * 50, "CLAUDE.md": "Short.", "a/CLAUDE.md": "A.", "a/b.py": ""}
    show_project(tab, repository(tmp_path / "two", files), "--harness", "codex,claude")
    assert view_of(tab)[0] == "claude"
    assert tab.locator("#history, #servers, #plugins, #run").locator("visible=true").count() == 0


def test_long_data_is_compressed_and_draws_the_same(page, shop, tmp_path, monkeypatch):
    plain = page.inner_text("main")
    monkeypatch.setattr(render, "LONGEST_PLAIN", 0)
    html = cli(shop, "report", "-o", "-").stdout
    show(page, tmp_path, html)
    assert "invoices.py" not in html and page.inner_text("main") == plain


@pytest.mark.parametrize("name", [name for name in NAMES if name.endswith("compact")])
def test_a_recorded_run_is_charted_as_replay_counts_it(tab, tmp_path, name):
    run = Run(name, tmp_path / "box")
    html = cli(run.root, "report", "-o", "-", "--transcript", run.file, env=run.env).stdout
    turns = [turn["sources"] for turn in run.json(run.file)["turns"]]
    show(tab, tmp_path, html)
    # Each area is as high at each turn as its source is large.
    heights = tab.locator("#run polygon").evaluate_all(
        """areas => areas.map(({ points }) => [...points].slice(0, points.length / 2)
          .map((top, at) => points[points.length - 1 - at].y - top.y).filter((_, at) => at % 2))"""
    )
    assert heights == [[turn[source] for turn in turns] for source in turns[0]]
    assert tab.locator("#run line").count() == 1
    tab.locator("#turn").press("Home")
    for number, sources in enumerate(turns, 1):
        assert tab.inner_text("#turn-sources strong") == (
            f"Turn {number}: {sum(sources.values()):,} tokens"
        )
        tab.keyboard.press("ArrowRight")


def test_a_transcript_that_is_none_is_refused_and_writes_nothing(shop):
    result = cli(shop, "report", "-o", shop / "r.html", "--transcript", shop / "AGENTS.md")
    assert (result.exit_code, (shop / "r.html").exists()) == (2, False)
