"""From a file to a moving chart, in a real browser."""

import re

import psutil
import pytest
from playwright.sync_api import expect

import forecause_core as fc
from tests import browser as ui

HISTOGRAM = "How the effect varies over rows"
PRICE, BOLD, IMAGE = "price ($) vs cost ($)", "<b>x</b>", "![a](http://example.invalid/b)"


def said(effects, measure="risk_difference"):
    return f"(95% interval {effects.fit.measure(measure).interval(effects.measure(measure))})"


def test_upload_fit_and_drag(page, server, tutorial, tmp_path):
    path = tmp_path / "firms.csv"
    tutorial.frame[:600].round(3).to_csv(path, index=False)
    ui.upload_and_fit(page, server.url, path, "treated", "event")
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.wait_for_url(re.compile("analysis="))
    page.reload()
    expect(ui.headline(page)).to_contain_text("With no hidden confounding")
    ui.settle(page)

    reports = []
    fit = fc.fit(fc.read_table(path).frame, "treated", "event", progress=reports.append)
    assert reports == []  # The app's fit is in the cache, and the API finds it there.
    expect(ui.headline(page)).to_contain_text(said(fc.solve(fit, fc.Normal(0))))

    plot = page.locator(f'figure[aria-label="{HISTOGRAM}"] .live-chart')
    area = plot.locator(".nsewdrag").bounding_box()
    page.mouse.move(area["x"] + 100, area["y"] + 60)
    page.mouse.down()
    page.mouse.move(area["x"] + 250, area["y"] + 62, steps=4)
    page.mouse.up()
    zoom, before = plot.evaluate("c => c._fullLayout.xaxis.range"), ui.chart_data(page, HISTOGRAM)

    track = page.get_by_role("slider", name="Spread (SD)").bounding_box()
    page.mouse.move(track["x"] + 8, track["y"] + track["height"] / 2)
    page.mouse.down()
    page.mouse.move(track["x"] + track["width"] / 3, track["y"] + track["height"] / 2, steps=12)
    sd = float(page.get_by_role("slider", name="Spread (SD)").input_value())
    assert sd > 0.8
    # The button is still down.
    expect(ui.headline(page)).to_contain_text(said(fc.solve(fit, fc.Normal(sd))))
    ui.settle(page)
    assert ui.chart_data(page, HISTOGRAM)[1]["y"] != before[1]["y"]
    assert plot.evaluate("c => c._fullLayout.xaxis.range") == zoom
    plot.get_by_role("button", name="Reset axes").dispatch_event("click")
    given = plot.evaluate("c => c.figure.layout.xaxis.range")
    assert plot.evaluate("c => c._fullLayout.xaxis.range") == given != zoom
    page.mouse.up()

    # A half-typed number outlasts the late answers to a move.
    page.get_by_role("slider", name="Spread (SD)").press("ArrowRight")
    box = page.get_by_label("Spread (SD), exact value")
    box.fill("0.4")
    page.wait_for_timeout(1200)
    assert box.input_value() == "0.4"
    expect(ui.headline(page)).to_contain_text(f"SD {sd + 0.01:.3g},")

    ui.set_slider(page, "Spread (SD)", 0.437)
    expect(ui.headline(page)).to_contain_text("SD 0.437")
    narrower = plot.evaluate("c => c._fullLayout.xaxis.range")
    assert narrower == plot.evaluate("c => c.figure.layout.xaxis.range") != given
    page.mouse.move(area["x"] + 100, area["y"] + 60)
    page.mouse.down()
    page.mouse.move(area["x"] + 250, area["y"] + 62, steps=4)
    page.mouse.up()
    assert plot.evaluate("c => c._fullLayout.xaxis.range") != narrower
    page.wait_for_timeout(500)  # Or the drag would count as a first click.
    page.mouse.dblclick(area["x"] + 100, area["y"] + 60)
    ui.settle(page)
    assert plot.evaluate("c => c._fullLayout.xaxis.range") == narrower
    page.get_by_role("slider", name="Spread (SD)").press("End")
    expect(ui.headline(page)).to_contain_text("SD 3,")
    ui.set_slider(page, "Spread (SD)", 0.6)
    ui.choose(page, "Family", "Sharkfin (skewed)")
    ui.set_slider(page, "Skew (q)", 0.8)
    ui.choose(page, "Direction", "Opposite")
    ui.choose(page, "Measure", "Risk ratio")
    ui.choose(page, "Effect on", "The treated")
    expected = said(fc.solve(fit, fc.Sharkfin(0.6, 0.8), "opposite", "treated"), "risk_ratio")
    expect(ui.headline(page)).to_contain_text(expected)
    ui.go(page, "Diagnostics")
    ui.go(page, "Explore")
    page.reload()
    expect(ui.headline(page)).to_contain_text(expected)


def test_one_click_reaches_a_result_and_the_mixture_can_be_edited(page, server):
    ui.open_example(page, server.url)
    expect(ui.headline(page)).to_contain_text("more likely with Auditor warning")
    assert len(ui.chart_data(page, "Truth against estimate")[0]["x"]) == 250
    ui.choose(page, "Family", "Mixture of normals")
    page.get_by_role("button", name="Symmetric").click()
    expect(ui.headline(page)).to_contain_text("SD 0.634")
    ui.settle(page)
    table = page.get_by_test_id("stSidebar").get_by_test_id("stDataFrame").bounding_box()
    page.mouse.dblclick(table["x"] + table["width"] * 0.58, table["y"] + 52)
    page.locator("#portal input").fill("-3")
    page.keyboard.press("Enter")
    edited = fc.Mixture([0.05, 0.9, 0.05], [-3, 0, 2], [0.05] * 3)
    expect(ui.headline(page)).to_contain_text(f"SD {edited.sd:.3g}")


def test_cancelling_ends_the_worker_and_the_fit_can_start_again(page, server, tmp_path):
    path = tmp_path / "large.csv"
    fc.simulate("tutorial", 20_000).frame.to_csv(path, index=False)
    ui.upload_and_fit(page, server.url, path, "treated", "event")
    expect(page.get_by_text(re.compile("about .* left"))).to_be_visible()
    for _ in range(2):
        workers = server.process.children(recursive=True)
        assert workers
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_text("The fit was cancelled")).to_be_visible()
        alive = psutil.wait_procs(workers[1:], timeout=5)[1]
        assert [p for p in alive if p.status() != psutil.STATUS_ZOMBIE] == []
        assert not workers[0].is_running()
        if _ == 0:
            page.get_by_role("button", name="Start again").click()
            expect(page.get_by_text("Fitting the propensity")).to_be_visible()


def test_a_bad_choice_is_explained_and_the_others_are_kept(page, server, tutorial, tmp_path):
    path = tmp_path / "firms.csv"
    tutorial.frame.assign(never=0).to_csv(path, index=False)
    page.goto(server.url)
    page.locator("input[type=file]").set_input_files(path)
    ui.choose(page, "Treatment", "treated")
    ui.choose(page, "Outcome", "never")
    expect(page.get_by_role("alert").first).to_contain_text("never")
    ui.choose(page, "Outcome", "event")
    expect(page.get_by_text("fixed before treatment").last).to_be_visible()


def test_users_text_stays_text_on_every_page(page, server, tutorial, tmp_path):
    frame = tutorial.frame[:300].rename(columns={"treated": PRICE, "event": BOLD})
    frame[IMAGE] = frame.pop("x5").gt(0).map({True: "=1+1", False: "<i>y</i> $a$"})
    frame.to_csv(path := tmp_path / "odd.csv", index=False)
    ui.upload_and_fit(page, server.url, path, PRICE, BOLD)
    expect(ui.headline(page)).to_contain_text(f"{BOLD} is")
    for title in ["Explore", "Robustness", "Diagnostics", "Other methods", "Who is affected"]:
        ui.go(page, title)
        expect(page.get_by_test_id("stMain")).to_contain_text(PRICE)
        assert page.locator(".katex, [data-testid=stMain] :is(b, i):text-is('x')").count() == 0
    ui.choose(page, "Column", IMAGE)
    ticks = page.locator('figure[aria-label="effect by column"] .ytick')
    expect(ticks.filter(has_text="<i>y</i> $a$")).to_have_count(1)
    expect(ticks.filter(has_text="=1+1")).to_have_count(1)


@pytest.mark.parametrize(
    ("query", "message"), [("", "needs a fitted study"), ("?analysis=gone", "no longer stored")]
)
def test_a_page_without_a_fit_says_so_and_links_to_data(page, server, query, message):
    page.goto(f"{server.url}/robustness{query}")
    expect(page.get_by_text(message)).to_be_visible()
    page.get_by_role("link", name="Go to Data").click()
    expect(page.get_by_text("Try an example")).to_be_visible()


def test_nonsense_in_the_url_falls_back_to_the_defaults(page, server):
    ui.open_example(page, server.url)
    nonsense = "sd=NaN&family=mixture&mixture=[[2],3]&measure=x&pinned=[1,{},[]]&benchmark=[[]]"
    page.goto(f"{page.url.replace('explore', 'robustness')}&{nonsense}")
    expect(page.get_by_text("For your paper")).to_be_visible()
    ui.settle(page)
