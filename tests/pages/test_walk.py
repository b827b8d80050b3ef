"""Random walks through the app in a real browser. After every step, the screen, any download on it
and the disk must all agree with a plain record of what the user did.

FORECAUSE_WALKS sets the number of walks and FORECAUSE_WALK_STEPS their length.
"""

import io
import os
import random
import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import forecause_core as fc
from forecause_core.fitting.settings import Settings
from forecause_core.posterior import assemble
from forecause_core.runs import analyses
from forecause_core.runs.fits import fit_task
from forecause_core.storage import projects
from forecause_core.storage.store import SHARES, UPLOADS
from forecause_core.study.setup import prepare_study
from tests import browser as ui
from tests import visitor as light
from tests.pages.test_downloads import downloaded
from tests.runs.test_jobs import until
from tests.storage.test_sharing import stored

WALKS = int(os.environ.get("FORECAUSE_WALKS", "1"))
STEPS = int(os.environ.get("FORECAUSE_WALK_STEPS", "13"))
COVARIATES = ("x1", "x2", "score")
QUICK = {"Draws kept": 20, "Trees": 5, "Run length (multiple)": 1}


@dataclass(frozen=True)
class SetUp:
    path: Path
    left_out: frozenset = frozenset()
    blank_99: bool = False
    endless: bool = False

    @property
    def covariates(self):
        return [name for name in COVARIATES if name not in self.left_out]

    @property
    def settings(self):
        return (
            Settings(draws=5000, trees=5, effort=64)
            if self.endless
            else Settings(draws=20, trees=5)
        )

    def study(self):
        frame = pd.read_csv(self.path, na_values=["99"] * self.blank_99)
        return prepare_study(frame, "treated", "event", self.covariates)

    def effects(self, sd):
        """The app's fit must be the one that the API would make from these choices."""
        study, settings = self.study(), self.settings
        fit = assemble(study, settings, fit_task(study, settings).cached())
        return fc.solve(fit, fc.Normal(sd))


class Walk:
    def __init__(self, page, server, folder, seed):
        self.page, self.server, self.folder = page, server, folder
        self.random, self.taken, self.dead_links = random.Random(seed), [], []
        self.forget_project()
        page.goto(server.url)

    def forget_project(self):
        self.token = self.set_up = self.shown = self.confirmed = None
        self.files, self.fits, self.links, self.sd = [], [], [], 0.0

    @property
    def finished(self):
        return self.shown is not None and not self.shown.endless

    def step(self):
        """Of the steps that are possible, those least taken are by far the likeliest."""
        steps = [self.reload] * bool(self.taken)
        if not self.token:
            steps += [self.upload]
        else:
            steps += [self.second_file, self.edit_role, self.edit_reading, self.fit, self.cancel]
            steps += [self.back] + [self.delete] * bool(self.links or self.dead_links)
            steps += [self.switch] * (len(self.fits) > 1) + [self.revoke] * bool(self.links)
            steps += [self.slide, self.link] * self.finished
        counts = Counter(self.taken)
        counts["delete"] += 1  # Every walk ends with one anyway.
        (step,) = self.random.choices(steps, [100.0 ** -counts[s.__name__] for s in steps])
        self.taken.append(step.__name__)
        step()
        ui.settle(self.page)

    def go(self, title):
        if self.title() != title:
            ui.go(self.page, title)

    def title(self):
        return self.page.title().partition(" · ")[0]

    def send_file(self):
        seed = len(self.taken)
        frame = fc.simulate("tutorial", 200, seed=seed).frame.round(2)
        frame = frame[["treated", "event", "x1", "x2"]].assign(score=np.arange(200) % 120)
        frame.to_csv(path := self.folder / f"study{seed}.csv", index=False)
        self.go("Data")
        ui.upload(self.page, path)
        self.files.append(path)
        self.sd, self.confirmed = 0.0, None
        return path

    def upload(self):
        self.set_up = SetUp(self.send_file())
        self.token = ui.address(self.page)["analysis"]
        ui.set_role(self.page, "treated", "Treatment")
        ui.set_role(self.page, "event", "Outcome")

    def second_file(self):
        self.set_up = SetUp(self.send_file(), self.set_up.left_out)

    def edit_role(self):
        self.go("Data")
        column = self.random.choice(["x2", "score"])
        self.set_up = replace(self.set_up, left_out=self.set_up.left_out ^ {column})
        ui.set_role(
            self.page, column, "Left out" if column in self.set_up.left_out else "Covariate"
        )

    def edit_reading(self):
        self.go("Data")
        ui.unfold(self.page, "Correct how the file is read")
        label = "Other values that mean missing"
        if self.set_up.blank_99:
            box = self.page.get_by_test_id("stMultiSelect").filter(has_text=label)
            box.get_by_role("button", name=re.compile("Clear")).click()
        else:
            ui.choose(self.page, label, "99")
        self.page.keyboard.press("Escape")
        self.set_up = replace(self.set_up, blank_99=not self.set_up.blank_99)

    def press_fit(self, endless):
        self.go("Data")
        ui.set_expert(self.page, ui.ENDLESS if endless else QUICK)
        ui.confirm_and_fit(self.page)
        expect(self.page).to_have_title(re.compile("Explore"))
        self.confirmed, self.shown = self.set_up.covariates, replace(self.set_up, endless=endless)
        if self.shown not in self.fits:
            self.fits.append(self.shown)

    def fit(self):
        self.press_fit(endless=False)
        expect(ui.headline(self.page)).to_be_visible()

    def cancel(self):
        self.press_fit(endless=True)
        expect(self.page.get_by_role("progressbar")).to_be_visible()
        if self.random.random() < 0.5:
            self.page.reload()
        self.page.get_by_role("button", name="Cancel").click()

    def switch(self):
        self.go("Data")
        number = self.random.randrange(len(self.fits))
        row = self.page.locator(f".st-key-fit_{number + 1}")
        row.get_by_role("button", name="Explore it").click()
        expect(self.page).to_have_title(re.compile("Explore"))
        self.shown = self.fits[number]

    def slide(self):
        self.go(self.random.choice(["Explore", "Share"]))
        self.sd = self.random.randrange(1, 10) / 10
        ui.set_slider(self.page, "Spread (SD)", self.sd)

    def link(self):
        self.go("Share")
        address = ui.create_link(self.page, f"Link {len(self.taken)}", self.random.random() < 0.5)
        self.links.append((address.partition("share=")[2], self.shown, self.sd))

    def revoke(self):
        self.go("Share")
        self.page.get_by_role("button", name="Revoke").last.click()
        self.dead_links.append(self.links.pop(0)[0])
        until(lambda: SHARES.find(self.dead_links[-1]) is None)

    def reload(self):
        self.page.reload()
        expect(self.page.locator(".say").first).to_be_visible()

    def back(self):
        """Back changes the page and never the work. It may also leave the app, and then returns."""
        self.page.go_back()
        if not self.page.url.startswith(self.server.url):
            self.page.go_forward()
        expect(self.page.locator(".say").first).to_be_visible()

    def delete(self):
        self.go(self.random.choice(["Data", "Share"]))
        ui.delete_project(self.page)
        self.dead_links += [token for token, _, _ in self.links]
        self.forget_project()

    def check(self):
        until(lambda: ui.address(self.page).get("analysis") == self.token)
        self.check_disk()
        self.check_links()
        if self.token:
            checks = {"Data": self.check_data, "Explore": self.check_explore}
            checks.get(self.title(), self.check_share)()

    def check_disk(self):
        until(lambda: not self.server.process.children())
        if not self.token:
            assert stored(Path(os.environ["FORECAUSE_HOME"])) == []
            return
        project = projects.find(self.token)
        assert len(UPLOADS.entries()) + len(SHARES.entries()) == len(project.entries)
        contents = [(file.folder / "content").read_bytes() for file in project.files]
        assert contents == [path.read_bytes() for path in self.files]
        assert [link.details["token"] for link in project.links] == [one[0] for one in self.links]
        for entry, set_up in zip(project.fits, self.fits, strict=True):
            found = analyses.load(entry)
            pd.testing.assert_frame_equal(found.study.covariates, set_up.study().covariates)
            assert found.settings == set_up.settings

    def check_links(self):
        for token, set_up, sd in self.links:
            with light.visit(self.server, "explore", share=token) as recipient:
                says_effect(light.said(recipient.load()), set_up.effects(sd))
        for token in self.dead_links[-2:]:
            with light.visit(self.server, "explore", share=token) as recipient:
                assert "was revoked" in light.said(recipient.load())

    def check_data(self):
        page, set_up = self.page, self.set_up
        expect(page.locator(".say-lead")).to_have_text(set_up.path.name)
        roles = {"treated": "Treatment", "event": "Outcome"}
        roles |= {
            name: "Left out" if name in set_up.left_out else "Covariate" for name in COVARIATES
        }
        for name, role in roles.items():
            expect(page.get_by_label(f"Role of {name}")).to_have_value(role)
        missing = page.locator(".columns tr", has_text="score").locator(".missing")
        expect(missing).to_have_text("0.5%" * set_up.blank_99)
        ready = self.confirmed == set_up.covariates
        expect(ui.confirmation(page)).to_be_checked(checked=ready)
        expect(page.locator(".st-key-fit button")).to_be_enabled(enabled=ready)
        expect(page.get_by_role("button", name="Explore it")).to_have_count(len(self.fits))
        for number, fit in enumerate(self.fits, 1):
            row = page.locator(f".st-key-fit_{number}").inner_text()
            assert ("(open)" in row, "Cancelled" in row) == (fit == self.shown, fit.endless)
            if not fit.endless:
                says_effect(row, fit.effects(0))

    def check_explore(self):
        if self.finished:
            says_effect(ui.headline(self.page).inner_text(), self.shown.effects(self.sd))
        else:
            reason = "The fit was cancelled" if self.shown else "No fit is made yet"
            expect(self.page.get_by_text(reason)).to_be_visible()

    def check_share(self):
        expect(self.page.get_by_role("button", name="Revoke")).to_have_count(len(self.links))
        if not self.finished:
            expect(self.page.get_by_role("button", name="Each row (CSV)")).to_have_count(0)
            return
        rows = pd.read_csv(io.BytesIO(downloaded(self.page, "Each row (CSV)")))
        expected = self.shown.effects(self.sd).to_frame().risk_difference
        np.testing.assert_allclose(rows.risk_difference, expected, atol=1e-5)


def says_effect(words, effects):
    """The first figure in points is this effect's size, to the digits that it shows."""
    size = re.search(r"([\d.]+) points?", words)[1]
    digits = len(size.partition(".")[2])
    assert size == f"{abs(100 * effects.risk_difference.estimate):.{digits}f}", words


@pytest.mark.parametrize("seed", range(WALKS))
def test_the_screen_the_downloads_and_the_disk_agree(page, seed, tmp_path, monkeypatch):
    monkeypatch.setenv("FORECAUSE_HOME", str(tmp_path / "home"))
    with ui.serve(tmp_path / "home") as server:
        walk = Walk(page, server, tmp_path, seed)
        try:
            for _ in range(STEPS):
                walk.step()
                walk.check()
            if walk.token:
                walk.delete()
                walk.check()
        finally:
            print("Steps:", *walk.taken)
