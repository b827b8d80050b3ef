"""Time the methods that need no forest beside one default fit: python -m benchmarks.methods"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from forecause_core.fitting.settings import Settings
from forecause_core.methods.comparison import QUICK
from forecause_core.runs.comparing import compare
from forecause_core.runs.fits import fit_study
from forecause_core.study.setup import prepare_study


def simulated(rows: int, covariates: int) -> pd.DataFrame:
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, covariates))
    to_treatment, to_outcome = generator.normal(size=(2, covariates)) / np.sqrt(2 * covariates)
    hidden, u, e = generator.normal(size=(3, rows))
    treated = x @ to_treatment + 0.5 * hidden + u > 0.5
    event = x @ to_outcome + 0.5 * treated + 0.5 * hidden + e > 0.5
    return pd.DataFrame(x).add_prefix("x").assign(treated=treated, event=event)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--covariates", type=int, default=20)
    parser.add_argument("--no-fit", action="store_true", help="skip the forest")
    parser.add_argument("--levels", type=int, default=0, help="add a category of this many levels")
    args = parser.parse_args()
    study = prepare_study(simulated(args.rows, args.covariates), "treated", "event")
    if args.levels:
        site = pd.Categorical(np.arange(study.rows) % args.levels)
        study = replace(study, covariates=study.covariates.assign(site=site))

    details, start = {}, time.perf_counter()
    for finding in compare(study, methods=QUICK):
        print(f"{time.perf_counter() - start:7.2f} s  {finding.method.title}: {finding.status}")
        details[finding.method.key] = finding.detail
    together = time.perf_counter() - start

    sliders = {"delta": details["oster"].bounds}
    if details["biprobit"]:
        sliders["rho"] = details["biprobit"].profile.at
    for name, move in sliders.items():
        times = []
        for value in np.linspace(-0.87, 0.87, 20):
            start = time.perf_counter()
            move(value)
            times.append(time.perf_counter() - start)
        print(f"{1000 * np.median(times):6.0f} ms  median move of the {name} slider")

    if not args.no_fit:
        start = time.perf_counter()
        fit_study(study, Settings(), cache=False)
        fit = time.perf_counter() - start
        print(f"{fit:7.2f} s  one default fit; the methods took {together / fit:.0%} of that")


if __name__ == "__main__":
    main()
