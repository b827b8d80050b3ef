"""The charts of a report, by title, each made when it is called. None shows a single row."""

from collections.abc import Callable
from functools import partial

from forecause_core.charts import diagnostics, explore, groups, robustness, tilting
from forecause_core.charts.balance import balance
from forecause_core.charts.comparison import forest_plot
from forecause_core.charts.figure import Figure
from forecause_core.diagnostics.checks import by_chain
from forecause_core.diagnostics.continuous import fitted_shape
from forecause_core.diagnostics.prediction import calibration
from forecause_core.reporting.audit import by_imbalance
from forecause_core.reporting.diagnostics import TARGETS, TWO_PART_TARGETS
from forecause_core.reporting.results import Results
from forecause_core.sensitivity.effects import Effects
from forecause_core.sensitivity.either import contour, curve
from forecause_core.sensitivity.tilting import Tilted

Charts = dict[str, Callable[[], Figure]]


def gallery(results: Results) -> dict[str, Charts]:
    """Grouped by the part of the report that they belong to."""
    effects, whole, measure = results.effects, results.whole, results.shown
    study = whole.require_study()
    own = (
        _continuous(results, effects) if isinstance(effects, Tilted) else _yes_no(results, effects)
    )
    data: Charts = {"Balance before adjustment": partial(balance, study)}
    return own | {
        "subgroups": {"Subgroup tree": lambda: groups.tree(results.subgroups)},
        "methods": {
            "Each method's effect and interval": lambda: forest_plot(results.others, study)
        },
        "data": data if by_imbalance(study) else {},
        "sampler": {
            "Each chain's draws of the average": lambda: diagnostics.trace(
                by_chain(results.fit, effects.measure(measure)), measure
            )
        },
        "overlap": {
            "Chance of treatment in each arm": partial(diagnostics.propensity_by_arm, whole)
        },
        "calibration": _calibration(results) | own.get("calibration", {}),
    }


def _yes_no(results: Results, effects: Effects) -> dict[str, Charts]:
    def reach() -> float:
        return robustness.reach(results.tipping[0], results.benchmarks)

    def along() -> Figure:
        drawn = curve(results.fit, results.unit_shape, max_sd=reach(), **results.scope)
        return robustness.effect_curves([drawn], results.tipping[0], results.benchmarks)

    def across() -> Figure:
        surface = contour(results.fit, results.unit_shape, max_sd=reach(), **results.scope)
        return robustness.strength_contour(surface, results.benchmarks)

    finding: Charts = {
        "The average effect": lambda: _freed(explore.posterior(results.view), "x"),
        "How the effect varies over rows": lambda: explore.row_effects(results.view, live=False),
    }
    if effects.confounder.sd:
        finding["The confounder assumed"] = lambda: _freed(
            explore.density({"Confounder": effects.confounder}), "y"
        )
    return {
        "finding": finding,
        "curve": {"The effect against the confounder's SD": along},
        "contour": {"Effect by two strengths": across},
    }


def _continuous(results: Results, effects: Tilted) -> dict[str, Charts]:
    fit = effects.fit

    def scope() -> dict:
        return {"max_share": tilting.reach(results.tipping[0], results.benchmarks), **results.scope}

    def along() -> Figure:
        return tilting.effect_curve(curve(fit, **scope()), results.tipping[0], results.benchmarks)

    def across() -> Figure:
        surface = contour(fit, zero=results.zero_share, **scope())
        # A benchmark sets the zero part as well, so it does not lie on a two-part surface.
        marked = () if fit.two_part else results.benchmarks
        return tilting.selection_contour(surface, results.tipping[0].sign, marked)

    def shape(arm: str) -> Figure:
        return tilting.fitted_shape(fitted_shape(fit).query("arm == @arm"))

    return {
        "finding": {
            "The average effect": lambda: _freed(tilting.posterior(effects), "x"),
            "The effect at each percentile": lambda: _freed(tilting.quantile_effects(effects), "y"),
            "The outcome if untreated": lambda: _freed(
                tilting.distributions(effects, "control"), "y"
            ),
            "The outcome if treated": lambda: _freed(
                tilting.distributions(effects, "treated"), "y"
            ),
        },
        "curve": {"The effect against the selection": along},
        "contour": {"Effect by two strengths": across},
        "calibration": {
            "The outcome's shape among the treated": partial(shape, "treated"),
            "The outcome's shape among the controls": partial(shape, "control"),
        },
    }


def _freed(figure: Figure, along: str) -> Figure:
    """The app holds an axis still while a slider moves. A still picture is better filled."""
    axis = {name: own for name, own in figure["layout"][f"{along}axis"].items() if name != "range"}
    return figure | {"layout": figure["layout"] | {f"{along}axis": axis}}


def _calibration(results: Results) -> Charts:
    fit = results.whole
    titles = TWO_PART_TARGETS if fit.require_study().continuous else TARGETS

    def chart(target: str) -> Figure:
        bins = fit.derived("calibration", lambda: calibration(fit))
        return diagnostics.calibration(bins[bins.target == target])

    fitted = list(titles)[: len(fit.probits)]
    return {f"Calibration: {titles[name].lower()}": partial(chart, name) for name in fitted}
