"""Small fits that need no sampling, for the tests of reports and exports."""

from dataclasses import replace

import pandas as pd

import forecause_core as fc
from forecause_core.analysis import Analysis, Request
from forecause_core.sensitivity.exploring import View
from forecause_core.study.study import Role, Study
from tests.browser import ROOT

REFERENCE = ROOT / "tests" / "reference"
AWKWARD = '=1+1 <b>x</b></script><img src=x> \\input{x} """\'\n{{7*7}}'


def reference(kind):
    [path] = REFERENCE.glob(f"v?_{kind}.forecause")
    return fc.load(path)


def awkward_results():
    """A fit in which every name, level and label is markup, a formula and a quote at once."""
    fit = reference("yes_no")
    old = fit.study
    covariates = old.covariates.assign(
        site=old.covariates.site.cat.rename_categories(lambda level: AWKWARD + level)
    ).add_prefix(AWKWARD)
    roles = (Role(AWKWARD + name, AWKWARD + "on", AWKWARD + "off") for name in "ty")
    labels = pd.DataFrame({AWKWARD: AWKWARD + "private" + old.others.name})
    study = Study(*roles, old.treated, old.response, covariates, labels, AWKWARD)
    return Analysis(replace(fit, study=study), Request(fc.Normal(0.3), source=AWKWARD))


def view(effects, measure=None):
    """What a page shows of these effects."""
    return View(effects, effects.fit.measure(measure))
