"""The charts that follow the sliders. Each has a fixed number of marks, on steady axes."""

from collections.abc import Mapping

import numpy as np

from forecause_core.arrays import Floats
from forecause_core.charts import figure as fig
from forecause_core.charts.figure import Figure, Trace
from forecause_core.charts.scales import Scale
from forecause_core.confounders import Confounder, Normal
from forecause_core.estimate import Estimate
from forecause_core.sensitivity.exploring import View, landmarks

_BINS, _LIVE_BINS, _POINTS, _HEIGHT = 40, 110, 250, 270


def density(confounders: Mapping[str, Confounder]) -> Figure:
    """f(u) for each named confounder, against the unit noise that gives an SD its meaning."""
    u = np.linspace(-5, 5, 201)
    noise = fig.line(u[::4], Normal(1).density(u[::4]), "Noise (SD 1), for scale", fig.GREY, "dot")
    traces = [noise]
    for (name, confounder), colour in zip(confounders.items(), fig.PALETTE, strict=False):
        height = np.where(np.abs(u) < 0.01, 20.0, 0.0)
        if confounder.sd > 0.02:
            # Each point is its step's average, so that a narrow component is never missed.
            height = confounder.density(u[:, None] + np.linspace(-0.024, 0.024, 25)).mean(axis=1)
        fill = {"fill": "tozeroy", "fillcolor": fig.faded(colour)}
        traces.append(fig.line(u, height, fig.text(name), colour, **fill))
    x, y = fig.axis("Hidden confounder, u", range=[-5, 5]), fig.axis("f(u)", range=[0, 1.25])
    return fig.figure(traces, x, y, _HEIGHT)


def row_effects(view: View, live: bool = True) -> Figure:
    """The histogram of the rows' posterior means, over the same with no confounding.

    A ``live`` one has room for the slider to move, and bins fine enough to zoom into.
    """
    scale = Scale("risk_difference" if view.measure == "risk_difference" else "risk_ratio")
    marks = landmarks(view)
    span, top = view.effects.fit.derived(
        ("row axes", len(marks), *_scope(view)),
        lambda: _histogram_axes(scale, [m.per_row for m in marks], _LIVE_BINS),
    )
    bins = _LIVE_BINS if live else _BINS
    if not live:
        span, top = _histogram_axes(scale, [marks[0].per_row, view.per_row], bins)
    edges = np.linspace(*span, bins + 1)
    # Near the tipping point the rows bunch up, higher than at any landmark.
    doublings = np.ceil(np.log2(_shares(scale, edges, view.per_row).max() / top))
    top = min(top * 2 ** max(doublings, 0), 100)
    traces = [
        _steps(scale, edges, marks[0].per_row, "No confounding", fig.GREY, filled=False),
        _steps(scale, edges, view.per_row, "This confounder", fig.BLUE, filled=True),
    ]
    rows = "rows" if len(view.rows) == view.effects.fit.rows else f"{len(view.rows):,} sampled rows"
    y = fig.axis(f"% of {rows}", range=[0, top])
    return _still(view, traces, scale.axis(span), y, shapes=[fig.rule("x", scale.null)])


def posterior(view: View, truth: float | None = None) -> Figure:
    """The posterior of the average, beside the same with no confounding."""
    scale, marks = Scale(view.measure), landmarks(view)
    ends = [x for m in marks for x in (m.average.lower, m.average.upper)]
    span = scale.span(ends if truth is None else [*ends, truth])
    pair = marks[0].average, view.average
    return posterior_pair(scale, *pair, "This confounder", span, " ".join(_scope(view)), truth)


def posterior_pair(
    scale: Scale,
    start: Estimate,
    now: Estimate,
    label: str,
    span: tuple[float, float],
    scope: str,
    truth: float | None = None,
) -> Figure:
    """The draws of ``now``, named ``label``, over those with no confounding."""
    span = (span[0] - 0.04 * (span[1] - span[0]), span[1] + 0.04 * (span[1] - span[0]))
    traces = []
    for shown, name, colour, opacity in [
        (start, "No confounding", fig.GREY, 0.1),
        (now, label, fig.BLUE, 0.3),
    ]:
        x, y = smoothed(scale.position(np.asarray(shown.draws)))
        fill = {"fill": "tozeroy", "fillcolor": fig.faded(colour, opacity)}
        traces.append(fig.line(scale.at(x), y, name, colour, **fill))
    if truth is not None:
        traces.append(fig.line(scale.shown([truth, truth]), [0, 1.1], "Truth", fig.ORANGE, "dash"))
    rules = [fig.rule("x", scale.null)]
    return still(scope, traces, scale.axis(span), density_axis(), shapes=rules)


def density_axis() -> dict:
    return fig.axis("Relative density", range=[0, 1.1], showticklabels=False, showgrid=False)


def truth_against_estimate(view: View, truth: Floats) -> Figure:
    """For a view of the risk difference. ``truth`` has an entry for every row of the fit."""
    scale = Scale("risk_difference")
    shown = np.linspace(0, len(view.rows) - 1, min(_POINTS, len(view.rows))).astype(int)
    true = truth[view.rows][shown]
    reach = [np.quantile(m.per_row[shown], [0.01, 0.99]) for m in landmarks(view)]
    across = scale.span(true[np.isfinite(true)])
    up = scale.span(np.append(reach, true[np.isfinite(true)]))
    points = {
        "type": "scatter",
        "mode": "markers",
        "name": f"{len(shown)} of the rows",
        "x": fig.numbers(scale.shown(true)),
        "y": fig.numbers(scale.shown(view.per_row[shown])),
        "marker": {"color": fig.faded(fig.BLUE, 0.55), "size": 5},
    }
    traces = [points, fig.line(across, across, "Estimate = truth", fig.ORANGE, "dash")]
    x, y = scale.axis(across, "True effect (points)"), scale.axis(up, "Estimate (points)")
    return _still(view, traces, x, y)


def smoothed(draws: Floats, points: int = 60) -> tuple[Floats, Floats]:
    """A kernel density of draws, scaled to peak at 1."""
    width = 1.06 * draws.std() * len(draws) ** -0.2 if np.ptp(draws) else 1e-6
    x = np.linspace(draws.min() - 2.5 * width, draws.max() + 2.5 * width, points)
    y = np.exp(-0.5 * ((x[:, None] - draws) / width) ** 2).sum(axis=1)
    return x, y / y.max()


def _scope(view: View) -> tuple[str, str, str]:
    return view.effects.direction, view.effects.population, view.measure


def still(scope: str, traces: list[Trace], x: dict, y: dict, **layout: object) -> Figure:
    """A figure whose zoom lasts until ``scope``, which is what the axes mean, changes."""
    return fig.figure(traces, x, y, _HEIGHT, uirevision=scope, **layout)


def _still(view: View, traces: list[Trace], x: dict, y: dict, **layout: object) -> Figure:
    return still(" ".join(_scope(view)), traces, x, y, **layout)


def _shares(scale: Scale, edges: Floats, values: Floats) -> Floats:
    """Percent of the values in each bin. The end bins also take whatever lies beyond them."""
    places = scale.position(values).clip(edges[0], edges[-1])
    return 100 * np.histogram(places, len(edges) - 1, (edges[0], edges[-1]))[0] / len(values)


def _histogram_axes(
    scale: Scale, samples: list[Floats], bins: int
) -> tuple[tuple[float, float], float]:
    span = scale.span([np.quantile(values, [0.005, 0.995]) for values in samples])
    edges = np.linspace(*span, bins + 1)
    return span, min(1.25 * max(_shares(scale, edges, values).max() for values in samples), 100)


def _steps(
    scale: Scale, edges: Floats, values: Floats, name: str, colour: str, filled: bool
) -> Trace:
    """A histogram as one outline, which redraws far faster than a bar for each bin."""
    trace = fig.line(scale.at(edges), np.append(_shares(scale, edges, values), 0), name, colour)
    trace["line"] |= {"shape": "hv", "width": 1.5}
    return trace | ({"fill": "tozeroy", "fillcolor": fig.faded(colour, 0.35)} if filled else {})
