"""Can I trust the fit?"""

import streamlit as st

from forecause_core.charts import diagnostics as charts
from forecause_core.diagnostics.checks import by_chain, diagnose, overlap
from forecause_core.diagnostics.prediction import FOLDS, calibration, roc_curves
from forecause_core.fitting.convergence import MAX_RHAT, MIN_EFFECTIVE_DRAWS
from forecause_core.fitting.draws import Fit
from forecause_core.reporting import diagnostics as sentences
from forecause_core.runs.validating import validation_task
from forecause_core.sensitivity.effects import MEASURES
from forecause_core.sensitivity.exploring import SAMPLE, averages
from forecause_core.sensitivity.tilting import Tilted
from pages.ui import choices, controls, headline, live, progress, shell, state, text, tilting

shell.require()


def calibrated(fit: Fit) -> None:
    st.subheader("Calibration", anchor=False)
    bins = fit.derived("calibration", lambda: calibration(fit))
    titles = sentences.TWO_PART_TARGETS if fit.require_study().continuous else sentences.TARGETS
    figures = {titles[n]: charts.calibration(bins[bins.target == n]) for n in bins.target.unique()}
    live.grid(figures, "calibration", columns=3)
    st.caption("Points should sit near the diagonal. These are the rows the model learnt from.")


def prediction(fit: Fit) -> None:
    titles = sentences.TARGETS
    st.subheader("Prediction on rows held out", anchor=False)
    hint = f"Refits on {FOLDS} folds, which can take longer than the fit did."
    if not choices.toggle("Compare with logistic regression and boosting", "roc", help=hint):
        return
    if arrays := progress.result(
        fit.derived("roc task", lambda: validation_task(fit)), "comparison"
    ):
        curves = fit.derived("roc", lambda: roc_curves(fit.require_study(), arrays["scores"]))
        figures = {titles[n]: charts.roc([c for c in curves if c.target == n]) for n in titles}
        live.grid(figures, "roc", columns=3)
        st.caption("ROC curves and the areas under them. BART should do no worse than the others.")


@shell.page
def diagnostics() -> None:
    whole = state.require_fit()
    effects, measure = controls.either(whole)
    shown, sampled = (
        ({measure: effects.measure(measure)}, [])
        if isinstance(effects, Tilted)
        else averages(effects)
    )
    fit, found = effects.fit, diagnose(effects, shown)
    headline.show(sentences.headline(found, effects.population), fit, effects.population)

    st.subheader("Convergence", anchor=False)
    traces = charts.trace(by_chain(fit, shown[measure]), measure)
    live.chart(traces, "trace", "Each chain's draws of the average")
    text.table(sentences.convergence_table(found))
    st.caption(
        f"For the sidebar's confounder, from {fit.chains} chains of {fit.sweeps:,} sweeps. The "
        f"chains should overlap, with R-hat under {MAX_RHAT} and {MIN_EFFECTIVE_DRAWS} or more "
        "effective draws."
    )
    if sampled:
        names = ", the ".join(MEASURES[name] for name in sampled)
        st.caption(f"From a random sample of {SAMPLE:,} rows: the {names}.")
    headline.sample_more(fit, "more")

    st.subheader("Overlap", anchor=False)
    text.say(sentences.support(overlap(whole)))
    live.chart(charts.propensity_by_arm(whole), "overlap", "Chance of treatment in each arm")
    calibrated(whole)
    if isinstance(effects, Tilted):
        tilting.shape(effects)
    else:
        prediction(whole)
    headline.footer(fit)


diagnostics()
