"""A continuous outcome under selection. No chart here carries an individual row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from forecause_core.arrays import Floats
from forecause_core.charts import explore, robustness
from forecause_core.charts import figure as fig
from forecause_core.charts.figure import Figure
from forecause_core.charts.scales import Scale
from forecause_core.fitting.continuous import ARMS
from forecause_core.sensitivity.selection import MAX_SHARE, Selection
from forecause_core.sensitivity.tilting import DIFFERENCE, Tilted, solve
from forecause_core.sensitivity.tilting_benchmarks import SelectionBenchmark
from forecause_core.sensitivity.tilting_curves import (
    SelectionContour,
    SelectionCurve,
    SelectionPoint,
)

_SCALE = Scale(DIFFERENCE)
_LEVELS = np.linspace(0.1, 0.9, 9).tolist()
# Axes hold still for shares up to this, and widen only when a stronger one needs the room.
_STILL_SHARE = 0.1
_BINS = 60


def posterior(effects: Tilted) -> Figure:
    """The posterior of the average, beside the same with no confounding."""
    start, *others = (one.mean_difference for one in _landmarks(effects))
    now = effects.mean_difference
    span = _SCALE.span([x for each in (start, now, *others) for x in (each.lower, each.upper)])
    return explore.posterior_pair(_SCALE, start, now, "This selection", span, effects.population)


def quantile_effects(effects: Tilted) -> Figure:
    start, *others = effects.fit.derived(
        ("landmark quantiles", effects.population),
        lambda: [one.quantile_effects(_LEVELS) for one in _landmarks(effects)],
    )
    now, x = effects.quantile_effects(_LEVELS), np.multiply(100, _LEVELS)
    traces = [
        fig.band(x, now.lower, now.upper, "95% interval") | {"showlegend": False},
        fig.line(x, start.estimate, "No confounding", fig.GREY, "dash"),
        fig.line(x, now.estimate, "This selection"),
    ]
    span = _SCALE.span([(each.lower, each.upper) for each in (start, now, *others)])
    y_axis = _SCALE.axis(span, "Treated less untreated")
    x_axis = fig.axis("Percentile of the outcome")
    return explore.still(effects.population, traces, x_axis, y_axis, shapes=[fig.rule("y", 0)])


def distributions(effects: Tilted, arm: str) -> Figure:
    """The fitted outcome in one arm's rows, against what it would be in the other arm's rows."""
    fit = effects.fit
    edges, top = fit.derived("outcome axes", lambda: _outcome_axes(effects))
    cdfs = effects.distributions(arm, edges)
    own, other = ("the treated", "the controls")[:: 1 if arm == ARMS[0] else -1]
    traces = []
    for cdf, name, colour, dash in [
        (cdfs.observed, f"Observed, in {own}", fig.GREY, "dash"),
        (cdfs.implied, f"Implied, for {other}", fig.BLUE, "solid"),
    ]:
        name += f" ({cdf[0]:.0%} at zero)" if fit.two_part else ""
        fill = {"fill": "tozeroy", "fillcolor": fig.faded(colour)}
        middles = (edges[1:] + edges[:-1]) / 2
        traces.append(fig.line(middles, np.diff(cdf) / top, name, colour, dash, **fill))
    x = fig.axis(fig.text(fit.require_study().outcome.column), range=[edges[0], edges[-1]])
    return explore.still(arm, traces, x, explore.density_axis())


def reach(tipping: SelectionPoint, benchmarks: Sequence[SelectionBenchmark]) -> float:
    """A share that leaves room for the tipping point and the benchmarks."""
    shares = [1.1 * found.share for found in benchmarks]
    return min(max(0.01, 2 * (tipping.share or MAX_SHARE), *shares), MAX_SHARE)


def effect_curve(
    curve: SelectionCurve, tipping: SelectionPoint, benchmarks: Sequence[SelectionBenchmark] = ()
) -> Figure:
    frame, x = curve.to_frame(), _root(curve.share)
    traces = [
        fig.band(x, frame.lower, frame.upper, "95% interval"),
        fig.line(x, frame.estimate, "Effect", **_hover(curve.share)),
    ]
    if tipping.share is not None:
        place = _root([tipping.sign * tipping.share]), [tipping.threshold]
        traces.append(robustness.marks(*place, [""], "Tipping point", "circle-open", fig.RED))
    if usable := [(found, found.against.estimate) for found in benchmarks if found.against]:
        places = _root([tipping.sign * found.share for found, _ in usable])
        heights, found = [y for _, y in usable], [b for b, _ in usable]
        traces.append(robustness.benchmark_marks(places, heights, found))
    title = "← lower outcomes are treated · Share of variance · higher are treated →"
    rules = [fig.rule("y", 0), fig.rule("x", 0, dash="dot")]
    return fig.figure(traces, _share_axis(title, curve.share), _SCALE.axis(), 430, shapes=rules)


def selection_contour(
    contour: SelectionContour, sign: int, benchmarks: Sequence[SelectionBenchmark] = ()
) -> Figure:
    """``sign`` is that of the selection which works against the finding."""
    places = _root(contour.shares)
    levels, zero = robustness.contour_traces(places, contour.estimate, _SCALE)
    # This is at or below zero exactly where the interval covers zero, and smooth at that edge.
    margin = np.maximum(contour.lower, -contour.upper)
    covering = zero | {
        "name": "Interval covers zero",
        "z": fig.numbers(margin),
        "contours": {"type": "constraint", "operation": ">", "value": 0},
        "fillcolor": fig.faded(fig.GREY, 0.45),
        "line": {"color": fig.GREY, "width": 1, "dash": "dot"},
    }
    traces = [levels | {"hoverinfo": "z"}, covering, zero]
    if usable := [found for found in benchmarks if found.against]:
        both = _root([sign * found.share for found in usable])
        traces.append(robustness.benchmark_marks(both, both, usable))
    x, y = (
        _share_axis(f"Selection on the {which} outcome", contour.shares)
        for which in ("untreated", "treated")
    )
    return fig.figure(traces, x, y, 460)


def fitted_shape(shape: pd.DataFrame) -> Figure:
    """For one arm's rows of ``diagnostics.continuous.fitted_shape``."""
    traces = [
        fig.line([0, 100], [0, 100], "", fig.GREY, "dash"),
        fig.line(100 * shape.fitted, 100 * shape.observed, ""),
    ]
    x, y = (fig.axis(f"{kind} percentile", range=[0, 100]) for kind in ("Fitted", "Observed"))
    return fig.figure(traces, x, y, 280, showlegend=False)


def _landmarks(effects: Tilted) -> list[Tilted]:
    fit, population = effects.fit, effects.population
    return fit.derived(
        ("tilting landmarks", population),
        lambda: [
            solve(fit, Selection.throughout(fit, share), population=population)
            for share in (0, -_STILL_SHARE, _STILL_SHARE)
        ],
    )


def _outcome_axes(effects: Tilted) -> tuple[Floats, float]:
    """Bin edges that hold the fitted outcomes, and the share that fills the height of a chart."""
    start = solve(effects.fit)
    tail = 0.05 if effects.fit.two_part else 0.001
    low, high = start.quantile_effects([tail, 1 - tail])[list(ARMS)].to_numpy()
    edges = np.linspace(0 if effects.fit.two_part else low.min(), high.max(), _BINS + 1)
    peak = max(start.distributions(arm, edges).diff().iloc[:, 1:].max(axis=None) for arm in ARMS)
    return edges, float(peak)


def _root(shares: ArrayLike) -> Floats:
    """Shares lie along an axis by their square root, which the effect follows."""
    return np.sign(shares) * np.sqrt(np.abs(shares))


def _hover(shares: Floats) -> dict[str, Any]:
    return {"customdata": fig.numbers(100 * shares), "hovertemplate": "%{y} at %{customdata:.2~r}%"}


def _share_axis(title: str, shares: Floats) -> dict[str, Any]:
    sizes = [s for s in (0.001, 0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5) if s > shares[-1] / 50]
    ticks = sorted([0, *sizes, *np.negative(sizes)])
    return fig.axis(
        title,
        range=fig.numbers(_root(shares[[0, -1]])),
        tickvals=fig.numbers(_root(ticks)),
        ticktext=[f"{100 * tick:g}%".replace("-", "−") for tick in ticks],
    )
