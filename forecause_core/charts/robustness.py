"""The effect as confounding grows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from forecause_core.arrays import Floats
from forecause_core.charts import figure as fig
from forecause_core.charts.figure import Figure, Trace
from forecause_core.charts.scales import Scale
from forecause_core.methods.evalue import evalue
from forecause_core.sensitivity.benchmarks import Benchmark
from forecause_core.sensitivity.curves import MAX_SD, Contour, Curve
from forecause_core.sensitivity.effects import SIGNS, Effects, adjusted, contrast
from forecause_core.sensitivity.tilting_benchmarks import SelectionBenchmark
from forecause_core.sensitivity.tipping import TippingPoint

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def effect_curves(
    curves: Sequence[Curve],
    tipping: TippingPoint | None = None,
    benchmarks: Sequence[Benchmark] = (),
    extremes: Sequence[Curve] = (),
    bounds: tuple[float, float] | None = None,
    fraction: bool = False,
) -> Figure:
    """The first curve gets the band. With ``extremes``, shade the range of all the curves."""
    main, scale = curves[0], Scale(curves[0].measure)

    def shown(values: object) -> np.ndarray:
        array = np.asarray(values, float)
        if fraction:
            return 100 * (array - scale.null) / (main.adjusted - scale.null or np.nan)
        return scale.shown(array)

    traces, frame = [], main.to_frame()
    if extremes:
        means = [curve.draws.mean(axis=1) for curve in (*curves, *extremes)]
        low, high = shown(np.min(means, axis=0)), shown(np.max(means, axis=0))
        traces.append(fig.band(main.sd, low, high, "Range over shapes found", fig.ORANGE))
    traces.append(fig.band(main.sd, shown(frame.lower), shown(frame.upper), "95% interval"))
    for curve, colour, dash in zip(curves, fig.PALETTE, _DASHES, strict=False):
        estimate = shown(curve.draws.mean(axis=1))
        traces.append(fig.line(curve.sd, estimate, curve.shape.shape_name(), colour, dash))
    if bounds:
        ends = [main.sd[0], main.sd[-1], np.nan]
        heights = shown([bounds[0], bounds[0], np.nan, bounds[1], bounds[1], np.nan])
        traces.append(fig.line(ends * 2, heights, "No-assumption bounds", fig.GREY, "dash"))
    if tipping and tipping.sd is not None:
        place = [SIGNS[tipping.direction] * tipping.sd], shown([tipping.threshold])
        traces.append(marks(*place, [""], "Tipping point", "circle-open", fig.RED))
    if usable := [(found, found.effect.estimate) for found in benchmarks if found.effect]:
        x = [SIGNS[found.direction] * found.sd for found, _ in usable]
        traces.append(benchmark_marks(x, shown([y for _, y in usable]), [b for b, _ in usable]))
    ticks = np.arange(-10, 10.1, 0.5 if main.sd[-1] > 1 else 0.25)
    x_axis = fig.axis(
        "← opposite · Confounder's SD · same →",
        range=[main.sd[0], main.sd[-1]],
        tickvals=ticks.tolist(),
        ticktext=[f"{abs(tick):g}" for tick in ticks],
    )
    y_axis = fig.axis("% of the adjusted effect") if fraction else scale.axis()
    rules = [fig.rule("y", float(shown(scale.null))), fig.rule("x", 0, dash="dot")]
    return fig.figure(traces, x_axis, y_axis, 430, shapes=rules, uirevision=y_axis["title"]["text"])


def reach(tipping: TippingPoint, benchmarks: Sequence[Benchmark]) -> float:
    """An SD that leaves room for the tipping point and the benchmarks."""
    strengths = [1.1 * found.on_treatment for found in benchmarks]
    return min(max(1, 2 * (tipping.sd or MAX_SD), *strengths), MAX_SD)


def strength_contour(contour: Contour, benchmarks: Sequence[Benchmark] = ()) -> Figure:
    traces = contour_traces(contour.sds, contour.estimate, Scale(contour.measure))
    if usable := [found for found in benchmarks if found.effect]:
        x, y = [b.on_treatment for b in usable], [b.aligned_on_outcome for b in usable]
        traces.append(benchmark_marks(x, y, usable))
    span = [0, float(contour.sds[-1])]
    x_axis = fig.axis("Confounder's SD on the treatment", range=span)
    return fig.figure(traces, x_axis, fig.axis("SD on the outcome", range=span), 430)


def contour_traces(places: Floats, estimate: Floats, scale: Scale) -> list[Trace]:
    """An effect's levels over a square grid, and its line of no effect."""
    grid = {
        "type": "contour",
        "x": fig.numbers(places),
        "y": fig.numbers(places),
        "z": fig.numbers(scale.shown(estimate)),
        "showscale": False,
    }
    levels = grid | {
        "name": scale.title,
        "colorscale": [
            [0, fig.faded(fig.ORANGE, 0.5)],
            [0.5, fig.faded(fig.GREY, 0.05)],
            [1, fig.faded(fig.BLUE, 0.5)],
        ],
        "zmid": scale.null,
        "contours": {"showlabels": True, "coloring": "heatmap", "labelfont": {"size": 12}},
        "line": {"color": fig.GREY, "width": 1},
    }
    zero = grid | {
        "name": "No effect",
        "showlegend": True,
        "hoverinfo": "skip",
        "contours": {"coloring": "none", "start": scale.null, "end": scale.null, "size": 1e30},
        "line": {"color": fig.RED, "width": 3, "dash": "dash"},
    }
    return [levels, zero]


def row_evalues(effects: Effects, points: int = 400) -> Figure:
    """Each row's E-value, from its adjusted risk ratio, against its ratio under this confounder."""
    rows = effects.fit.sample_rows(points)
    before, after = (
        contrast(one.for_rows(rows).row_risks.T, "risk_ratio")
        for one in (adjusted(effects.fit), effects)
    )
    dots = {
        "type": "scatter",
        "mode": "markers",
        "name": "Rows" if len(rows) == effects.fit.rows else f"{len(rows)} sampled rows",
        "showlegend": True,
        "x": fig.numbers(evalue(before)),
        "y": fig.numbers(after),
        "marker": {"color": fig.faded(fig.BLUE, 0.55), "size": 6},
    }
    scale = Scale("risk_ratio")
    x = scale.axis(scale.span(evalue(before)), "Row's E-value")
    y = scale.axis(scale.span(after), "Risk ratio with this confounder")
    return fig.figure([dots], x, y, shapes=[fig.rule("y", 1)])


def benchmark_marks(
    x: ArrayLike, y: object, found: Sequence[Benchmark | SelectionBenchmark]
) -> Trace:
    trace = marks(x, y, [f"{b.multiple:g}×" for b in found], "Benchmarks", "diamond", fig.PINK)
    return trace | {"hovertext": [fig.text(b.name) for b in found]}


def marks(x: ArrayLike, y: object, labels: list[str], name: str, symbol: str, colour: str) -> Trace:
    return {
        "type": "scatter",
        "mode": "markers+text",
        "name": name,
        "x": fig.numbers(x),
        "y": fig.numbers(np.asarray(y)),
        "text": labels,
        "textposition": "top right",
        "marker": {
            "symbol": symbol,
            "size": 11,
            "color": colour,
            "line": {"width": 2 * (not labels[0])},
        },
    }
