"""A user's second pass through the app, in a real browser."""

import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from forecause_core.fitting.settings import Settings
from forecause_core.runs import analyses
from forecause_core.runs.fits import fit_task
from forecause_core.storage import projects
from pages.ui.sections.links import opens_only_here
from pages.ui.setup.draft import Draft
from tests import browser as ui
from tests import visitor as light
from tests.runs.test_jobs import until
from tests.storage.test_projects import released_store
from tests.storage.test_sharing import stored


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("projects")
    with pytest.MonkeyPatch.context() as patch, ui.serve(folder) as running:
        patch.setenv("FORECAUSE_HOME", str(folder))
        running.home = folder
        yield running


@pytest.fixture
def frame(tutorial):
    frame = tutorial.frame[:200].round(2)[["treated", "event", "x1", "x2"]]
    return frame.assign(score=np.arange(200) % 120, diagnosis=["a", "b"] * 100)


def saved_as(frame, path, **options):
    frame.to_csv(path, index=False, **options)
    return path


def start(page, server, path):
    page.goto(server.url)
    ui.upload(page, path)
    ui.choose(page, "Treatment", "treated")
    ui.choose(page, "Outcome", "event")
    ui.set_expert(page, {"Draws kept": 20, "Trees": 5})
    return ui.address(page)["analysis"]


def fit(page):
    ui.confirm_and_fit(page)
    expect(ui.headline(page)).to_be_visible()
    ui.settle(page)


def test_refitting_keeps_the_slider_and_deleting_takes_every_fit_and_link(
    page, browser, own_server, frame, tmp_path
):
    before = set(stored(own_server.home))
    start(page, own_server, saved_as(frame, tmp_path / "trial.csv"))
    fit(page)
    ui.set_slider(page, "Spread (SD)", 0.4)
    first = ui.headline(page).inner_text()
    ui.go(page, "Share")
    with_rows = ui.create_link(page, "For Ann", rows=True)

    ui.go(page, "Data")
    page.reload()
    ui.set_role(page, "diagnosis", "Left out")
    fit(page)
    expect(ui.headline(page)).to_contain_text("SD 0.4")
    ui.go(page, "Who is affected")
    ui.choose(page, "Column", "diagnosis")
    ui.go(page, "Share")
    ui.choose(page, "It opens on", "Who is affected")
    without_rows = ui.create_link(page, "Reviewer 2", rows=False)
    expect(page.get_by_text("open only on this computer")).to_be_visible()
    for name, number in (("For Ann", 1), ("Reviewer 2", 2)):
        made = rf"{name}: made on \d+ \w+ \d+ at \d\d:\d\d from fit {number}"
        expect(page.get_by_text(re.compile(made))).to_be_visible()

    recipient = ui.new_page(browser)
    recipient.goto(without_rows)
    expect(recipient.get_by_text("its subgroups are blurred")).to_be_visible()
    recipient.wait_for_url(re.compile("sd=0.4"))
    ui.settle(recipient)
    assert not re.search("diagnosis|Reviewer", recipient.url + recipient.content())

    ui.go(page, "Explore")
    ui.choose(page, "The fit that is shown", "Fit 1: Draws kept: 20; Trees: 5")
    expect(ui.headline(page)).to_have_text(first)
    adjusted = (
        page.locator(".figures > div", has_text="Adjusted for").locator("strong").inner_text()
    )
    ui.go(page, "Data")
    expect(page.locator(".st-key-fit_1")).to_contain_text(adjusted)
    expect(page.locator(".st-key-fit_2")).to_contain_text('Without "diagnosis"')

    ui.delete_project(page)
    expect(page.get_by_text("with its 1 file, 2 fits and 2 links")).to_be_visible()
    assert set(stored(own_server.home)) == before
    recipient.goto(with_rows)
    expect(recipient.get_by_text("This link was revoked")).to_be_visible()
    recipient.context.close()
    assert page.evaluate("localStorage.getItem('forecause.projects')") is None


def test_nothing_declared_about_one_files_values_reaches_the_next(
    page, own_server, frame, tmp_path
):
    token = start(page, own_server, saved_as(frame, tmp_path / "first.csv", sep=";"))
    page.get_by_text("Correct how the file is read").click()
    ui.choose(page, "Delimiter", "semicolon")
    ui.choose(page, "Other values that mean missing", "99")
    page.keyboard.press("Escape")
    page.get_by_text("more likely").click()
    fit(page)
    ui.go(page, "Data")
    ui.upload(page, saved_as(frame, tmp_path / "second.csv"))
    expect(page.get_by_text("Your corrections")).to_have_count(0)
    held = page.request.get(f"{own_server.url}/_stcore/metrics").text()
    assert not re.search("UploadedFileManager.* [1-9]", held)
    expect(ui.confirmation(page)).not_to_be_checked()
    expect(page.locator(".st-key-fit button")).to_be_disabled()
    ui.confirm_and_fit(page)
    page.wait_for_url(re.compile("/explore"))
    found = [analyses.load(entry) for entry in projects.find(token).fits]
    declared = [(a.study.covariates["score"].isna().sum(), a.settings.monotone) for a in found]
    assert declared == [(1, "increasing"), (0, None)]
    expect(ui.headline(page)).to_be_visible()


def test_cancelling_loses_nothing_and_a_new_fit_stops_the_one_it_replaces(
    page, own_server, frame, tmp_path
):
    start(page, own_server, saved_as(frame, tmp_path / "slow.csv"))
    ui.set_expert(page, ui.ENDLESS)
    ui.confirm_and_fit(page)
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The fit was cancelled")).to_be_visible()
    page.reload()
    expect(page.get_by_text("The fit was cancelled")).to_be_visible()
    until(lambda: not own_server.process.children())

    page.get_by_role("button", name="Start again").click()
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.get_by_role("link", name="Back to Data").click()
    expect(page.get_by_label("Role of treated")).to_have_value("Treatment")
    expect(page.locator(".st-key-fit_1")).to_contain_text("Running")
    ui.set_expert(page, {"Draws kept": 20, "Trees": 5, "Run length (multiple)": 1})
    fit(page)  # The server has one worker, which the first fit would hold for minutes.
    ui.go(page, "Data")
    expect(page.locator(".st-key-fit_1")).to_contain_text("Cancelled")


def test_cancelling_a_longer_run_returns_to_the_finished_fit(page, own_server, tutorial_fit):
    settings = Settings(trees=500, effort=16)  # The longer run is slow, and this one is made up.
    task = fit_task(tutorial_fit.study, settings)
    drifting = tutorial_fit.probits.copy()
    drifting[1] += np.linspace(0, 1, tutorial_fit.probits.shape[-1])
    task.keep(tutorial_fit.arrays | {"probits": drifting})
    token = analyses.remember(analyses.StoredStudy(tutorial_fit.study, settings))
    page.goto(f"{own_server.url}/explore?analysis={token}&sd=0.3")
    finished = ui.headline(page).inner_text()
    page.get_by_role("button", name="Sample more").first.click()
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Back to fit 1").click()
    expect(ui.headline(page)).to_have_text(finished)


def test_a_table_of_300_columns(page, own_server, tmp_path):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(700, 296)).round(2)).add_prefix("v")
    frame["arm"] = random.choice(["Drug", "Placebo", "No treatment"], 700)
    frame["event"] = random.integers(0, 2, 700)
    frame["<img src=x>"] = np.r_[[999] * 20, random.integers(20, 40, 680)]
    frame["v<b>"] = random.integers(1, 5, 700)
    page.goto(own_server.url)
    ui.upload(page, saved_as(frame, tmp_path / "wide.csv"))
    ui.set_role(page, "arm", "Treatment")
    ui.set_role(page, "event", "Outcome")
    expect(page.get_by_text('"arm" has 3 levels')).to_be_visible()
    expect(
        page.get_by_text('Choose levels of "arm" under "What counts as treated"')
    ).to_be_visible()

    table = page.locator(".columns")
    table.get_by_label("Role of v0").focus()
    for key in [*["ArrowDown"] * 5, "Enter"]:  # One opens the list, and the rest pass "Treatment".
        page.keyboard.press(key)
    ui.settle(page)
    expect(table.get_by_label("Role of v0")).to_have_value("Follow-up time")
    expect(table.get_by_label("Role of arm")).to_have_value("Treatment")
    ui.set_role(page, "v0", "Covariate")
    table.get_by_label("Find a column").fill("v")
    table.get_by_label("Give all the columns shown").select_option("Left out")
    for name in ("v7", "v<b>", "v295"):  # With no wait for the server in between.
        table.get_by_label(f"Role of {name}", exact=True).select_option("Covariate")
    table.get_by_label("Type of v<b>").select_option("category")
    table.get_by_label("Find a column").fill("")
    for label, level in (("What counts as treated", "Drug"), ("Compared with", "Placebo")):
        ui.choose(page, label, f"{level} ({(frame.arm == level).sum()} rows)")
        page.keyboard.press("Escape")
    table.get_by_role("button", name="These mean missing").click()
    expect(table.get_by_role("status")).to_have_text(re.compile("Covariates: 4. Left out: 294"))
    page.reload()
    undo = table.get_by_role("button", name="Undo: These mean missing (999)")
    expect(undo).to_be_visible()
    (file,) = projects.find(ui.address(page)["analysis"]).files
    keywords = Draft.load(file).all_keywords()
    assert (keywords["categories"], keywords["missing_in"]) == (["v<b>"], {"<img src=x>": [999]})
    assert set(frame) - set(keywords["drop"]) == {
        "arm",
        "event",
        "<img src=x>",
        "v<b>",
        "v7",
        "v295",
    }
    undo.click()
    expect(page.get_by_text("Answer the audit's question")).to_be_visible()
    assert table.locator("img, b").count() == 0


def test_a_browser_lists_only_its_own_projects_and_can_forget_one(
    page, browser, own_server, frame, tmp_path
):
    tokens = {}
    for name in ("one.csv", "two.csv"):
        page.goto(own_server.url)
        ui.upload(page, saved_as(frame, tmp_path / name))
        tokens[name] = ui.address(page)["analysis"]
    page.goto(own_server.url)
    listed = page.locator(".st-key-projects")
    expect(listed.get_by_role("button", name="Open")).to_have_count(2)
    listed.get_by_role("button", name="Forget").first.click()
    page.get_by_role("button", name="Forget this project").click()
    expect(listed).not_to_contain_text("two.csv")
    ui.settle(page)
    page.reload()
    listed.get_by_role("button", name="Open").click()
    page.wait_for_url(lambda address: tokens["one.csv"] in address)
    assert projects.find(tokens["two.csv"]).files

    stranger = ui.new_page(browser)
    stranger.goto(page.url)
    stranger.get_by_role("button", name="Start a new project").click()
    expect(stranger.get_by_text("Try an example")).to_be_visible()
    ui.settle(stranger)
    expect(stranger.locator(".st-key-projects")).to_have_count(0)
    stranger.context.close()


def test_released_links_and_owners_addresses_still_open(own_server):
    tokens = released_store(own_server.home)
    for query in ({"share": tokens["rows"]}, {"analysis": tokens["opened"], "sd": 0.5}):
        with light.visit(own_server, "explore", **query) as visitor:
            assert re.search(r"SD 0\.5.* 26(\.4)? points", light.said(visitor.load()))
    with light.visit(own_server, "who_is_affected", share=tokens["plain"]) as recipient:
        answer = recipient.load()
    assert light.charts(answer)
    assert "diagnosis" not in str(answer)
    with light.visit(own_server, "explore", analysis=tokens["longer"]) as owner:
        until(lambda: light.charts(owner.load()), pause=0.3)
    with light.visit(own_server, "share", analysis=tokens["longer"]) as owner:
        assert str(owner.load()).count("?share=") == 2
    with light.visit(own_server, "", analysis=tokens["first"]) as owner:
        assert "Fit 2" in light.said(owner.load())


@pytest.mark.parametrize(
    ("host", "only_here"),
    [
        *((host, True) for host in ("localhost:8501", "app.localhost", "127.0.0.2", "[::1]:80")),
        *((host, False) for host in ("example.org", "localhost.example.org", "192.168.1.4")),
    ],
)
def test_which_links_open_only_here(host, only_here):
    assert opens_only_here(f"http://{host}/share") is only_here
