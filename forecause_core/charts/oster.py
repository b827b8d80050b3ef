"""Oster's estimator: the coefficient against R-squared, and against delta."""

import numpy as np

from forecause_core.charts import figure as fig
from forecause_core.charts.comparison import effect_axis, unit
from forecause_core.methods.oster import Moments
from forecause_core.study.study import Study


def stability(moments: Moments, delta: float, rmax: float, study: Study) -> fig.Figure:
    """How the covariates moved the coefficient, and where the unobservables would take it."""
    seen = (
        [moments.short_r2, moments.long_r2],
        unit(study) * np.array([moments.short, moments.long]),
    )
    beyond = np.linspace(moments.long_r2, rmax, 31)[1:]
    path = unit(study) * np.array([moments.adjusted(delta, r2).effect for r2 in beyond])
    traces = [
        fig.line(*seen, "Adding the covariates")
        | {"mode": "lines+markers", "marker": {"size": 9}, "text": ["Without", "With"]},
        fig.line(
            [moments.long_r2, *beyond],
            [seen[1][1], *path],
            "Adding the unobservables",
            fig.ORANGE,
            "dash",
        ),
        fig.points([rmax], [path[-1]], "At Rmax") | {"showlegend": False},
    ]
    x = fig.axis("R-squared", rangemode="tozero")
    return fig.figure(traces, x, effect_axis(study, "Coefficient"), shapes=[fig.rule("y", 0)])


def solutions(moments: Moments, delta: float, rmax: float, study: Study) -> fig.Figure:
    """Every effect that each delta allows. The branches show why a delta near 1 bounds nothing."""
    result = moments.adjusted(delta, rmax)
    # Wide enough for the second root at delta = 1, unless that would flatten all the rest.
    near = 2 * np.nanmax(np.abs([moments.long, moments.short, result.effect]))
    far = 1.3 * np.abs(np.subtract(moments.adjusted(1, rmax).roots, moments.long)).max(initial=0)
    effects = moments.long + np.clip(far, near, 6 * near) * np.linspace(-1, 1, 400) ** 3
    deltas, widest = moments.deltas(effects, rmax), max(3.0, 1.2 * abs(delta))
    # Leave a gap where the curve passes through infinity.
    deltas[np.abs(deltas) > 4 * widest] = np.nan
    deltas[1:][deltas[1:] * deltas[:-1] < -(widest**2) / 4] = np.nan
    roots = unit(study) * np.array(result.roots)
    traces = [
        fig.line(deltas, unit(study) * effects, "Solutions"),
        fig.points([delta] * len(roots), roots, "Roots", symbol="circle-open"),
        fig.points([delta], [unit(study) * result.effect], "Chosen"),
    ]
    x = fig.axis("delta", range=[-widest, widest])
    y = effect_axis(study) | {"range": fig.numbers(unit(study) * effects[[0, -1]])}
    return fig.figure(traces, x, y, shapes=[fig.rule("y", 0), fig.rule("x", 1, dash="dot")])
