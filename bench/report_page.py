"""Print the report's tables in docs/benchmarks.md: python bench/report_page.py.

Needs Chromium on PATH.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from measure import Lab, print_table
from playwright.sync_api import Page, sync_playwright

from whyload import Project, Scenario, Step, StepKind

SCALES = (1, 10)
REPEATS, SAMPLES = 12, 200
LOADING_ON_TOUCH = ("claude", "copilot", "gemini", "opencode", "cursor", "vscode")
# Each is JavaScript that acts once. `n` counts the repeats, so that every one changes the page.
ACTIONS = {
    "choose an agent": "all('#harnesses button').at(n % all('#harnesses button').length).click()",
    "open or leave a folder": "all(n % 2 ? '#crumbs button' : '#treemap .outer')[0].click()",
    "type a file's path": "type('#file', n % 2 ? 'services/u' : 'no such file')",
    "search the matrix": "type('#search', n % 2 ? 'skill' : '')",
    "open or close a cell": "all(n % 2 ? '#why button' : '#matrix button')[0].click()",
}
# A timer that is set inside a frame's callback fires once that frame is painted.
TIMER = """async (n) => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const type = (selector, value) =>
    Object.assign(all(selector)[0], { value }).dispatchEvent(new Event("input"));
  const painted = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  await painted();
  const start = performance.now();
  ACTION;
  await painted();
  return performance.now() - start;
}"""


def written(lab: Lab, scale: int) -> list[str]:
    page = lab.folder / f"{scale}.html"
    command = [sys.executable, "-m", "whyload", "report", "-o", str(page)]
    cost = lab.warm(command, lab.monorepo(scale))
    return [f"{cost.seconds:.1f} s, {cost.megabytes:.0f} MB", f"{page.stat().st_size / 1e6:.1f} MB"]


def used(page: Page, file: Path) -> list[str]:
    for _ in ("while the browser starts", "measured"):
        page.goto(file.as_uri())
        page.wait_for_selector("#summary a")
    figures = [f"{page.evaluate('performance.now()'):.0f} ms"]
    for action in ACTIONS.values():
        times = [page.evaluate(TIMER.replace("ACTION", action), n) for n in range(REPEATS)]
        figures.append(f"{statistics.median(times):.0f} ms ({max(times):.0f})")
    return figures


def agreement(lab: Lab, harness: str) -> list[str]:
    """Count the sampled files for which a trace of their own gives the page's figure."""
    root = str(lab.monorepo(SCALES[-1]))
    command = [sys.executable, "-m", "whyload", "report", "--json", "--harness", harness]
    data = json.loads(subprocess.check_output(command, cwd=root, env=lab.variables))
    groups = [data["harnesses"][0]["groups"][group] for (group,) in data["kinds"]]
    files = [(f"./{at}/{name}", groups[kind]) for at, own in data["folders"] for name, kind in own]
    shown = [(file, group["loads"]) for file, group in files]
    project, agreed = Project(root, variables=lab.variables), 0
    for file, rows in random.Random(0).sample(shown, SAMPLES):
        scenario = Scenario(steps=(Step(StepKind.READ, file), Step(StepKind.EDIT, file)))
        loads = project.trace(harness, scenario).loads
        agreed += sum(load.tokens for load in loads if load.step) == sum(row[2] for row in rows)
    return [harness, f"{agreed} of {SAMPLES}"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        lab = Lab(Path(scratch), runs=3)
        columns = [written(lab, scale) for scale in SCALES]
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        for scale, column in zip(SCALES, columns, strict=True):
            column += used(browser.new_page(offline=True), lab.folder / f"{scale}.html")
        rows = [agreement(lab, harness) for harness in LOADING_ON_TOUCH]
    names = ["write it", "its size", "open it", *ACTIONS]
    print_table(["", *(f"scale {scale}" for scale in SCALES)], *zip(names, *columns, strict=True))
    print_table(["harness", "figures that equal a trace"], *rows)


if __name__ == "__main__":
    main()
