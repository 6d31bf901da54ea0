"""Redraw docs/report.png from examples/shop. Needs Chromium on PATH."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).resolve().parents[1]

with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
    report = Path(scratch, "report.html")
    subprocess.run([sys.executable, ROOT / "dev.py", "demo", "report", "-o", report], check=True)
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
    )
    page = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
    page.goto(report.as_uri())
    matrix = page.wait_for_selector("section:has(#matrix tr)").bounding_box()
    to_the_matrix = {"x": 0, "y": 0, "width": 1100, "height": matrix["y"] + matrix["height"] + 12}
    page.screenshot(path=ROOT / "docs" / "report.png", full_page=True, clip=to_the_matrix)
