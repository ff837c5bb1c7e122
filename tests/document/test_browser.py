"""The HTML report in a real browser, at desktop and phone width and on paper."""

import base64
import shutil

import numpy as np
import pandas as pd
import pytest

import riskfactors as rf

playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the test extra")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
LAYOUTS = {"desktop": (1280, "screen"), "phone": (360, "screen"), "paper": (658, "print")}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
BROKEN_INTERVALS = """() => {
    const broken = [], walker = document.createTreeWalker(document.querySelector('main'), NodeFilter.SHOW_TEXT);
    while (walker.nextNode())
        for (const match of walker.currentNode.data.matchAll(/\\d\\.\\d+–\\d/g)) {
            const range = new Range();
            range.setStart(walker.currentNode, match.index);
            range.setEnd(walker.currentNode, match.index + match[0].length);
            if (range.getClientRects().length > 1) broken.push(walker.currentNode.data);
        }
    return broken;
}"""
CLIPPED_TEXT = """() => {
    const frame = document.querySelector('svg').getBoundingClientRect();
    return [...document.querySelectorAll('text')].filter(text => {
        const box = text.getBoundingClientRect();
        return Math.max(
            frame.left - box.left, box.right - frame.right, frame.top - box.top, box.bottom - frame.bottom) > 1;
    }).map(text => text.textContent);
}"""


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield chromium
        chromium.close()


@pytest.fixture(scope="module", params=["esoph", "long labels"])
def report(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("browser") / "report.html"
    if request.param == "esoph":
        rf.report(rf.fit("case ~ age + alcohol + tobacco", "esoph"), path)
    else:
        rng = np.random.default_rng(0)
        simulated = pd.DataFrame({"case": rng.integers(2, size=400), "dose": rng.normal(size=400)})
        simulated["job"] = rng.choice(["office", "foundry, smelter or other hot metal work " * 2], 400)
        labels = {"job": "Longest_held_occupation_" * 5, "dose": "Cumulative exposure before the index date " * 3}
        rf.report(rf.fit("case ~ job + dose", simulated), path, labels=labels, title="Unbroken" * 12)
    return path


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_page_fits_and_asks_for_nothing(browser, report, layout):
    width, media = LAYOUTS[layout]
    with browser.new_context(viewport={"width": width, "height": 800}, offline=True) as context:
        page, asked, complaints = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.emulate_media(media=media)
        page.goto(report.as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [report.as_uri()] and complaints == []
        assert page.evaluate(OVERFLOW) == 0
        assert page.evaluate(BROKEN_INTERVALS) == []
        linked = "[...document.links].map(a => document.querySelector(`${a.hash} h2, h1${a.hash}`).textContent)"
        assert page.evaluate(linked) == page.locator("main h1, h2").all_text_contents()
        figures = page.evaluate("[...document.images].map(image => image.naturalWidth && image.currentSrc)")
        assert figures and all(figures)
        for source in figures:
            figure = context.new_page()
            figure.set_content(base64.b64decode(source.partition(",")[2]).decode())
            assert figure.locator("text").count() and figure.evaluate(CLIPPED_TEXT) == []
