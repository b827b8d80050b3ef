"""Links: what a recipient is sent, and what the owner can do."""

import io
from dataclasses import replace

import pytest
from playwright.sync_api import expect

import forecause_core as fc
from forecause_core.methods.bcf import ForestSettings
from forecause_core.runs.analyses import StoredStudy, remember
from forecause_core.runs.comparing import forest_task
from forecause_core.runs.fits import fit_task
from forecause_core.storage import links, projects, saved
from forecause_core.storage.store import SHARES, UPLOADS
from pages.ui.shell import PAGES
from tests import browser as ui
from tests import visitor as light

SECRETS = ["Person", "Tinyville", "diagnosis"]
PRYING = {
    "by": "diagnosis",
    "search": "1",
    "truth": "x1",
    "depth": "3",
    "rows": "true",
    "share_rows": "true",
    "lab_design": "own",
}
VISITS = [
    *((page, PRYING) for page in PAGES),
    ("share", {"pictures": "true", "picture": "Each row's E-value"}),
    ("who_is_affected", {"by": "town"}),
    ("other_methods", {"method": "double_lasso", "fixed": '["town"]'}),
    ("other_methods", {"method": "bcf", "bcf": "true"}),
]


def fitted(frame, outcome):
    frame = frame[:300].assign(name=[f"Person {i}" for i in range(300)], diagnosis=["a", "b"] * 150)
    frame["town"] = ["Tinyville"] * 3 + ["Bigtown", "Midtown", "Oldtown"] * 99
    frame["x1"] /= 2 * frame.x1.abs().max()  # So that it could pass for a true effect.
    options = {"draws": 40, "trees": 5, "cores": 1, "label": "name"}
    return fc.fit(frame, "treated", outcome, ["x1", "x2", "x5", "town"], **options)


@pytest.fixture(scope="module")
def fit(tutorial, home):
    return fitted(tutorial.frame, "event")


def leaks(messages, token):
    """Names, tables of rows, and charts with a mark for each row."""
    traffic = b"".join(message.SerializeToString() for message in messages)
    found = {word for word in [*SECRETS, token] if word.encode() in traffic}
    found |= {"table" for element in light.elements(messages) if element.HasField("dataframe")}
    for label, figure in light.charts(messages):
        traces = figure["data"]
        dots = [t for t in traces if t.get("mode") == "markers" and len(t["x"]) > 30]
        if dots or any(trace.get("name") == "Row's effect" for trace in traces):
            found.add(label)
    return found


def tour(server, link, visits):
    heard = []
    for page, query in visits:
        with light.visit(server, "" if page == "data" else page, share=link, **query) as visitor:
            answer = visitor.load()
            assert light.said(answer), page
            assert not light.errors(answer), page
            # The server echoes the URL, and so whatever the visitor has typed in it.
            heard += [m for m in answer if m.HasField("delta") or "analysis=" in str(m)]
    return heard


@pytest.fixture(scope="module")
def forest(fit):
    return forest_task(fit.study, ForestSettings(None, 0)).compute()


def link_to(fit, rows, forest=None):
    token = remember(StoredStudy(fit.study, fit.settings))
    kept = saved.Saved(fit, truth="x1", choices={"analysis": token, "lab_fitted": token})
    entry = links.create(token, kept, rows)
    if forest:
        study = saved.read(entry.folder / "content").fit.study
        forest_task(study, ForestSettings(None, 0)).keep(forest)
    return token, entry.details["token"]


def test_by_default_a_recipient_is_sent_no_row(server, fit, forest):
    token, link = link_to(fit, False, forest)
    heard = tour(server, link, VISITS)
    assert leaks(heard, token) == set()
    assert "Bigtown" in str(light.charts(heard))
    assert "(3 rows)" not in str(light.charts(heard))
    widgets = str([element for element in light.elements(heard) if not element.HasField("html")])
    for offer in ("Sample more", "Create link", "Delete", "Revoke", "On my covariates", "Saved"):
        assert offer not in widgets

    token, link = link_to(fit, True, forest)
    per_row = {"Truth against estimate", "Each row's E-value", "Each row's effect", "table"}
    found = leaks(tour(server, link, VISITS), token)
    assert {*SECRETS, *per_row, "Each row, against forecause at the same rho"} <= found
    assert token not in found


def test_nor_for_a_continuous_outcome_and_a_recipient_starts_no_fit(server, tutorial):
    frame = tutorial.frame.assign(amount=tutorial.frame.x3 + tutorial.frame.treated)
    token, link = link_to(fitted(frame, "amount"), False)
    heard = tour(server, link, VISITS)
    assert leaks(heard, token) == set()
    assert "owner can run the causal forest" in light.said(heard)


def test_a_revoked_link_answers_no_further_move(server, fit):
    token, link = link_to(fit, False)
    with light.visit(server, "explore", share=link, analysis=token) as visitor:
        visitor.load()
        assert "SD 0.4" in light.said(visitor.slide("sd", 0.4))
        SHARES.find(link).remove()
        answer = visitor.slide("sd", 0.6)
    assert "was revoked" in light.said(answer)
    assert not light.charts(answer)


def test_a_download_button_left_on_screen_stops_working_on_a_revoke(server, fit):
    link = link_to(fit, True)[1]
    with light.visit(server, "share", share=link) as visitor:
        visitor.load()
        assert '"download/' in light.said(visitor.click("rows.csv"))
        SHARES.find(link).remove()
        answer = light.said(visitor.click("rows.csv"))
    assert "was revoked" in answer
    assert '"download/' not in answer


def test_the_owner_shares_revokes_and_deletes(page, browser, server, fit):
    fit = replace(fit, settings=replace(fit.settings, seed=99))  # No other upload claims this one.
    task, token = fit_task(fit.study, fit.settings), remember(StoredStudy(fit.study, fit.settings))
    task.keep(fit.arrays)
    page.goto(f"{server.url}/share?analysis={token}&sd=0.37")
    expect(page.get_by_text("with the link will see averages")).to_contain_text("90 days")
    addresses = page.get_by_test_id("stCode").filter(has_text="?share=")
    for count in (1, 2):
        page.get_by_role("button", name="Create link").click()
        expect(addresses).to_have_count(count)

    other = ui.new_page(browser)
    other.goto(addresses.first.inner_text())
    expect(ui.headline(other)).to_contain_text("SD 0.37")
    ui.set_slider(other, "Spread (SD)", 0.8)
    expect(ui.headline(other)).to_contain_text("SD 0.8")
    page.get_by_role("button", name="Revoke").first.click()
    expect(other.get_by_text("This link was revoked")).to_be_visible()
    other.context.close()

    page.get_by_role("button", name="Delete this project").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("is deleted from this server")).to_be_visible()
    assert (projects.find(token).entries, task.cached()) == ([], None)


def test_the_owner_can_revoke_after_the_upload_has_gone(server, fit):
    token, link = link_to(fit, False)
    UPLOADS.find(token).remove()
    with light.visit(server, "share", analysis=token) as owner:
        assert link in str(light.elements(owner.load()))
        owner.click("revoke")
    assert SHARES.find(link) is None


def test_a_damaged_upload_is_a_message_and_data_still_offers_a_fresh_start(server, fit):
    token = remember(StoredStudy(fit.study, fit.settings, source="Not yet in the server's memory."))
    (UPLOADS.find(token).folder / "content").write_bytes(b"PK")
    with light.visit(server, "", analysis=token) as owner:
        answer = owner.load()
    assert "is damaged" in light.said(answer)
    assert "Fit and explore" in str(light.elements(answer))


def test_a_saved_file_opens_with_no_refit_and_stays_out_of_the_cache(page, server, fit):
    fit, file = replace(fit, settings=replace(fit.settings, seed=98)), io.BytesIO()
    saved.write(saved.Saved(fit, choices={"sd": "0.45"}), file)
    page.goto(server.url)
    page.get_by_text("I have a file from the Share page").click()
    for content in (b"not one", file.getvalue()):
        uploader = page.get_by_test_id("stFileUploader").filter(has_text="Saved analysis")
        chosen = {"name": f"a{saved.SUFFIX}", "mimeType": "application/zip", "buffer": content}
        uploader.locator("input").set_input_files(chosen)
        if content == b"not one":
            expect(page.get_by_role("alert")).to_contain_text("not a saved forecause analysis")
    expect(ui.headline(page)).to_contain_text("SD 0.45")
    expect(page.get_by_text("came from a saved file")).to_be_visible()
    assert fit_task(fit.study, fit.settings).cached() is None
