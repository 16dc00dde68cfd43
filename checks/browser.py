#!/usr/bin/env python3
"""Opens a report and the ledger in headless Chromium: no error, no request, and tables that sort and filter."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "autoassoc"
HOSTILE = "<script>alert(1)</script><img src=//localhost/x>"
EXPERIMENT = f"""
description = "{HOSTILE}"
seeds = 4
dataset = {{ kind = "iris", test_fraction = 0.25 }}
model = [
    {{ bottleneck = [1, 2], activation = ["identity", "tanh"] }},
    {{ name = "{HOSTILE}", bottleneck = 2, hidden = [3] }},
]
optimizer = {{ max_steps = 50 }}
analysis = {{ kind = ["pca", "hessian", "portrait"], in_curves = true }}
"""


def visit(page: Page, file: Path) -> list[str]:
    """Opens a page, and returns a list that gathers everything that goes wrong on it."""
    faults: list[str] = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on(
        "request",
        lambda request: None if request.url.startswith(("data:", file.as_uri())) else faults.append(request.url),
    )
    page.goto(file.as_uri())
    widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert widths and all(widths), "a figure does not draw"
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page is wider than a phone"
    return faults


def shown(page: Page, heading: str) -> list[str]:
    column = page.locator("#runs th").all_inner_texts().index(heading)
    return page.locator(f"#runs tbody tr:visible td:nth-child({column + 1})").all_inner_texts()


def sort_and_filter(page: Page) -> None:
    page.click("#each-run > summary")
    unsorted = [float(text) for text in shown(page, "test_cost")]
    assert unsorted != sorted(unsorted)
    for descending in (False, True):
        page.locator("#runs th").get_by_role("button", name=re.compile("^test_cost")).click()
        assert [float(text) for text in shown(page, "test_cost")] == sorted(unsorted, reverse=descending)
    page.fill("input[data-table=runs]", "TANH iris")
    assert shown(page, "model") == ["tanh"] * 8
    page.fill("input[data-table=runs]", "<script>")
    assert shown(page, "model") == [HOSTILE] * 4


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        folder = Path(scratch)
        (folder / "sweep.toml").write_text(EXPERIMENT)
        for command in (["run", "sweep.toml"], ["reproduce", "canyon", "pca_subspace", "not_pca"]):
            subprocess.run([PROGRAM, *command], cwd=folder, check=True, capture_output=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        report = browser.new_page()
        faults = visit(report, folder / "results/sweep/report.html")
        sort_and_filter(report)
        faults += visit(browser.new_page(), folder / "results/report.html")
        assert not faults, faults
    print("the report and the ledger open cleanly, sort and filter")


if __name__ == "__main__":
    main()
