"""Time a key press on a slider to the redrawn charts, in Chromium: python -m benchmarks.sliders"""

import argparse
import sys

import numpy as np
from playwright.sync_api import Browser

from benchmarks.common import fitted, header, row
from forecause_core.examples import EXAMPLES
from forecause_core.fitting.settings import Settings
from forecause_core.runs.analyses import StoredStudy, remember
from forecause_core.runs.fits import fit_study
from forecause_core.storage import home
from tests import browser as ui

STOCK = [sys.executable, "-m", "streamlit", "run", "benchmarks/stock_app.py", "--server.port"]
# Resolves, with the time since the key went down, on the frame after ``count`` charts have changed.
WATCH = """count => {
    const marks = () => [...document.querySelectorAll('.js-plotly-plot .cartesianlayer')]
        .map(layer => [...layer.querySelectorAll('.trace path')].slice(0, 9)
            .map(path => path.getAttribute('d') + path.getAttribute('transform')).join());
    const before = marks();
    window.redrawn = new Promise(done => addEventListener('keydown', ({timeStamp}) => {
        const check = () => {
            const changed = marks().filter((now, i) => now && now !== before[i]).length;
            if (changed < count) requestAnimationFrame(check);
            else setTimeout(() => done(performance.now() - timeStamp));
        };
        check();
    }, {once: true, capture: true}));
}"""


def response(browser: Browser, url: str, charts: int = 3, moves: int = 21) -> float:
    """The median over ``moves``, in milliseconds."""
    page, times = ui.new_page(browser), []
    page.goto(url)
    page.locator(".js-plotly-plot .cartesianlayer").nth(charts - 1).wait_for()
    page.wait_for_timeout(2000)
    page.get_by_role("slider").first.focus()
    for _ in range(moves):
        page.evaluate(WATCH, charts)
        page.keyboard.press("ArrowRight")
        times.append(page.evaluate("window.redrawn"))
        page.wait_for_timeout(200)
    page.context.close()
    return float(np.median(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1600, 20_773])
    paths = {}
    for rows in parser.parse_args().rows:
        fit = fitted(rows)
        paths[f"{rows:,} rows"] = (
            f"/explore?sd=0.5&analysis={remember(StoredStudy(fit.study, fit.settings))}"
        )
    weight = StoredStudy(EXAMPLES["weight"].study(), Settings())
    fit_study(weight.study, weight.settings)
    paths["NHEFS weight gain"] = f"/explore?sd=0.5&analysis={remember(weight)}"
    folder, env = home.folder("fits").parent, {"PYTHONPATH": str(ui.ROOT)}
    with ui.chromium() as browser:
        with ui.serve(folder, STOCK, env=env) as server:
            stock = {name: response(browser, server.url + path) for name, path in paths.items()}
        header("Study", "ms", "On stock widgets", "Share of that", "Multiple of the first")
        with ui.serve(folder) as server:
            times = []
            for name, path in paths.items():
                times.append(response(browser, server.url + path))
                ratios = (f"{times[-1] / baseline:.2f}" for baseline in (stock[name], times[0]))
                row(name, f"{times[-1]:.0f}", f"{stock[name]:.0f}", *ratios)


if __name__ == "__main__":
    main()
