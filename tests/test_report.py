"""The report page, in a real Chromium where there is one."""

import shutil

import pytest
from helpers import cli, cli_json, example_files, repository, write
from playwright.sync_api import sync_playwright

from whyload.page.render import render

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "</script><img src=x onerror=alert(1)>"
INVOICES = "services/billing/api/invoices.py"


@pytest.fixture
def shop(tmp_path):
    rule = f'---\npaths: "{HOSTILE}"\n---\nText.\n'
    return repository(tmp_path / "shop", example_files() | {".claude/rules/$x&amp;.md": rule})


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser, shop):
    cli(shop, "report", "-o", shop / "report.html")
    page, trouble = browser.new_page(offline=True), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    page.on(
        "request",
        lambda request: request.url.endswith("report.html") or trouble.append(request.url),
    )
    page.goto((shop / "report.html").as_uri())
    yield page
    page.close()
    assert trouble == []


def test_a_report_replaces_only_a_report(shop):
    assert [
        cli(shop, "report", "-o", shop / name).exit_code
        for name in ("r.html", "r.html", "AGENTS.md")
    ] == [0, 0, 1]
    assert HOSTILE not in (shop / "r.html").read_text()


def test_the_arrivals_are_those_of_trace(page, shop):
    for harness in ("claude", "copilot"):
        page.get_by_role("button", name=harness, exact=True).click()
        page.fill("#file", INVOICES)
        loads = cli_json(shop, "trace", INVOICES, f"--harness={harness}")["traces"][0]["loads"]
        later = [load["path"] for load in loads if load["step"]]
        assert page.locator("#arrivals td.path").all_inner_texts()[-len(later) :] == later
        assert (
            page.locator("#arrivals td").last.inner_text() == f"{sum(x['tokens'] for x in loads):,}"
        )


def test_a_cell_opens_its_why_by_keyboard(page):
    page.fill("#search", "release skill")
    for key in ("Tab", "ArrowRight", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert "invalid YAML" in page.inner_text("#why")
    page.keyboard.press("Escape")
    assert page.locator("#why").is_hidden()


def test_a_folder_of_the_treemap_opens_and_shows_its_heaviest_file(page):
    page.locator('#treemap [aria-label^="services/:"]').press("Enter")
    assert "services" in page.inner_text("#crumbs")
    assert page.input_value("#file").endswith(".py")


def test_the_repositorys_text_stays_text(page):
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


def test_a_run_is_charted_and_an_empty_project_draws(page, tmp_path):
    data = cli_json(repository(tmp_path / "empty", {}), "report")
    data["run"] = [{"harness": 10, "read": 0}, {"harness": 10, "read": 30}]
    page.goto((write(tmp_path, {"report.html": render(data)}) / "report.html").as_uri())
    assert page.locator("#run polygon").count() == 2
    assert page.inner_text("#findings") == "No faults."
