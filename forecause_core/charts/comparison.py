"""The methods side by side, on the outcome's own scale."""

import textwrap
from collections.abc import Sequence

import numpy as np

from forecause_core.arrays import Floats, Indices
from forecause_core.charts import figure as fg
from forecause_core.data.study import Study
from forecause_core.methods.bcf import ForestEffects
from forecause_core.methods.comparison import OURS
from forecause_core.methods.finding import Finding
from forecause_core.outcomes import kind_of
from forecause_core.wording.comparison import title

_MOST_POINTS = 200


def unit(study: Study) -> float:
    """What effects are multiplied by for display: risk differences are in percentage points."""
    return kind_of(study).difference.factor


def effect_axis(study: Study, words: str = "Effect") -> dict[str, object]:
    where = f"on {study.outcome.column}" if unit(study) == 1 else "in percentage points"
    return fg.axis(fg.text(f"{words} {where}"))


def points(
    x: Floats | list[float], y: Floats | list[float], name: str, **marker: object
) -> fg.Trace:
    return {
        "type": "scatter",
        "mode": "markers",
        "x": fg.numbers(x),
        "y": fg.numbers(y),
        "name": name,
        "marker": {"color": fg.ORANGE, "size": 11, **marker},
    }


def forest_plot(findings: Sequence[Finding], study: Study) -> fg.Figure:
    """Each method's average effect and 95% interval, top to bottom in the order given."""
    traces = []
    for finding in findings:
        if finding.effect is None:
            continue
        effect, ours = finding.effect, finding.method == OURS
        value, lower, upper = unit(study) * np.array([effect.estimate, effect.lower, effect.upper])
        colour, symbol = (fg.ORANGE, "diamond") if ours else (fg.BLUE, "circle")
        label = "<br>".join(textwrap.wrap(title(finding, findings), 15))
        reach = {"array": fg.numbers([upper - value]), "arrayminus": fg.numbers([value - lower])}
        hover = f"{value:.3g} ({lower:.3g} to {upper:.3g})<br>{fg.text(finding.variant)}"
        traces.append(
            points([value], [], finding.method.title, color=colour, symbol=symbol)
            | {
                "y": [label],
                "error_x": {**reach, "symmetric": False, "color": colour, "width": 0},
                "hovertemplate": hover,
            }
        )
    rows = fg.axis(type="category", autorange="reversed", ticklabelstandoff=12)
    height, zero = 110 + 44 * len(traces), [fg.rule("x", 0)]
    return fg.figure(traces, effect_axis(study), rows, height, shapes=zero, showlegend=False)


def rows_against_ours(
    theirs: Floats, ours: tuple[Indices, Floats], study: Study, title: str
) -> fg.Figure:
    """Each row's effect by another method against forecause's. ``ours`` is for some of the rows."""
    shown, effects = ours
    x, y = unit(study) * effects, unit(study) * theirs[shown]
    ends = [min(x.min(), y.min()), max(x.max(), y.max())]
    name = "Rows" if len(shown) == study.rows else f"{len(shown)} random rows"
    traces = [
        points(x, y, name, color=fg.faded(fg.BLUE, 0.55), size=5),
        fg.line(ends, ends, "Agreement", fg.GREY, "dot"),
    ]
    return fg.figure(traces, effect_axis(study, "forecause,"), effect_axis(study, f"{title},"), 360)


def ranked_rows(effects: ForestEffects, study: Study) -> fg.Figure:
    """Each row's effect and interval, from the lowest effect to the highest."""
    order = np.argsort(effects.rows)
    places = np.linspace(0, 100, min(len(order), _MOST_POINTS))
    shown = order[np.round(places / 100 * (len(order) - 1)).astype(int)]
    mean, lower, upper = (
        unit(study) * part[shown] for part in (effects.rows, effects.lower, effects.upper)
    )
    traces = [fg.band(places, lower, upper, "95% interval"), fg.line(places, mean, "Row's effect")]
    x = fg.axis("Rows, ranked by effect", ticksuffix="%")
    return fg.figure(traces, x, effect_axis(study), 360, shapes=[fg.rule("y", 0)])
