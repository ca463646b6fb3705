"""The page in headless Chromium."""

import shutil

import numpy as np
import pandas as pd
import pytest

import bayes_wtk as bw

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]
FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
FLAGS += ["--disable-component-update", "--disable-sync"]
AWKWARD = ["<script>alert(1)</script>", "$x$", "=1+1", "<img src=x>", "long_" * 12]
PHONE, A4_TEXT = 375, 718  # CSS pixels


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    rng = np.random.default_rng(0)
    names = [*AWKWARD, *(f"x{k}" for k in range(4))]
    X = pd.DataFrame(rng.normal(size=(120, len(names))), columns=names)
    X["t"] = np.arange(120) // 6
    y = X["t"] * X["$x$"] / 5 + rng.normal(size=120)
    methods = {
        "Posterior": bw.RandomWalkRegressor("t", draws=30, tune=50, chains=2, random_state=0),
        "Penalized": bw.PenalizedRegressor("t", alpha=0.01),
    }
    path = tmp_path_factory.mktemp("page") / "report.html"
    bw.compare(methods, X, y, test_from=18, future=X.tail(6).assign(t=20)).to_html(path)
    return path


@pytest.fixture(scope="module")
def visit(path):
    """The open page, and everything that it asked for or complained of."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        page, events = browser.new_page(), []
        page.on("request", lambda request: events.append(request.url))
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, events.append)
        page.goto(path.as_uri())
        yield page, events
        browser.close()


def widths(page, selector, measure="e.getBoundingClientRect().right"):
    return page.eval_on_selector_all(selector, f"all => all.map(e => {measure})")


def test_the_page_is_small_asks_for_nothing_and_logs_nothing(path, visit):
    page, events = visit
    for summary in page.locator("summary").all():
        summary.click()
    assert events == [path.as_uri()]
    assert min(widths(page, "img", "e.naturalWidth")) > 0
    assert path.stat().st_size < 5e6


def test_column_names_stay_text(visit):
    page, _ = visit
    cells = page.locator("td").all_text_contents()
    assert set(AWKWARD) <= set(cells)
    assert page.locator("script, img:not([src^='data:'])").count() == 0


def test_on_a_phone_the_page_does_not_scroll_sideways_and_figures_are_legible(visit):
    page, _ = visit
    page.set_viewport_size({"width": PHONE, "height": 800})
    page.wait_for_function(
        "() => [...document.images].every(e => e.complete && e.naturalWidth < 500)"
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE
    # A figure's text is 12 pixels high at its natural size.
    shrinkage = widths(page, "section > .figures img", "e.clientWidth / e.naturalWidth")
    assert 12 * min(shrinkage) >= 9


def test_in_print_nothing_is_cut_off_or_folded_away(visit):
    page, _ = visit
    page.reload()
    page.set_viewport_size({"width": A4_TEXT, "height": 1000})
    page.emulate_media(media="print")
    assert max(widths(page, "table, img, dl")) <= A4_TEXT
    assert all(widths(page, "details table", "e.checkVisibility()"))
    assert page.pdf(format="A4").startswith(b"%PDF")
    page.emulate_media(media="screen")
