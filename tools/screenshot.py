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
    page = browser.new_page(viewport={"width": 1100, "height": 1130}, offline=True)
    page.goto(report.as_uri())
    page.screenshot(path=ROOT / "docs" / "report.png")
