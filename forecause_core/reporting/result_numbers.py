"""The results as numbers at full precision, for a spreadsheet. Risks are proportions."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from forecause_core.estimate import Estimate
from forecause_core.reporting import findings, groups, robustness, words
from forecause_core.reporting.results import Results
from forecause_core.reporting.tables import assumption
from forecause_core.sensitivity.tilting import Tilted
from forecause_core.sensitivity.tipping import TippingPoint

_COLUMNS = ["item", "quantity", "estimate", "lower", "upper", "note"]
Line = tuple[str, str, float | None, float | None, float | None, str]


def per_row(results: Results) -> pd.DataFrame:
    """A row for each row used. An unnamed whole-number index counts from 1, as in the app."""
    fit, study = results.fit, results.fit.require_study()
    places = fit.index.set_names([None] * fit.index.nlevels).to_frame()
    places.columns = ["index" if name is None else name for name in fit.index.names]
    if fit.index.name is None and fit.index.dtype.kind == "i":
        places = pd.DataFrame({"row": fit.index + 1})
    seen = {"treated": study.treated.astype(int), "outcome": study.response}
    parts = [
        places,
        study.others[[] if study.label is None else [study.label]],
        pd.DataFrame(seen | {"propensity": fit.mean_propensity}),
        results.effects.to_frame(intervals=True).astype(float),
        pd.DataFrame({"assuming": [assumption(results.effects)] * fit.rows}),
    ]
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def summary(results: Results) -> dict[str, pd.DataFrame]:
    """Tables with the same columns. ``lower`` and ``upper`` bound the 95% interval."""
    lines = {
        "Cautions": (_line("", "", None, caution) for caution in results.cautions),
        "Effects": _effects(results),
        "Tipping points": _tipping(results),
        "Benchmarks": _benchmarks(results),
        "Scenarios": (line for each in results.scenario_effects for line in _averages(each)),
        "Subgroups": _subgroups(results),
        "Other methods": _others(results),
    }
    frames = {name: pd.DataFrame(list(own), columns=_COLUMNS) for name, own in lines.items()}
    numeric = dict.fromkeys(["estimate", "lower", "upper"], float)
    return {name: frame.astype(numeric) for name, frame in frames.items() if len(frame)}


def _line(item: str, quantity: str, value: Estimate | float | None, note: str = "") -> Line:
    if isinstance(value, Estimate):
        return item, quantity, value.estimate, value.lower, value.upper, note
    return item, quantity, value, None, None, note


def _averages(effects: Any, item: str = "") -> Iterator[Line]:
    for name in effects.measures:
        yield _line(item or assumption(effects), name, effects.measure(name))
    if floor := getattr(effects, "floor_share", 0):
        yield _line(item or assumption(effects), "share_of_rows_held_at_zero", floor)


def _effects(results: Results) -> Iterator[Line]:
    effects, item = results.effects, f"Assuming: {assumption(results.effects)}"
    for name in effects.measures:
        if (crude := findings.crude(results.fit.require_study(), name)) is not None:
            yield _line("Crude", name, crude)
    yield from _averages(results.adjusted, "Adjusted for covariates")
    yield from _averages(effects, item)
    kind = "mean" if isinstance(effects, Tilted) else "risk"
    for name in (f"{kind}_treated", f"{kind}_control"):
        yield _line(item, name, getattr(effects, name))
    if isinstance(effects, Tilted):
        for row in effects.quantile_effects().itertuples():
            name = f"difference_at_percentile_{100 * row.level:g}"
            yield item, name, row.estimate, row.lower, row.upper, ""


def _tipping(results: Results) -> Iterator[Line]:
    for point in results.tipping:
        reaches = f"{results.average} reaches {words.goal(point.threshold, results.average)}"
        if isinstance(point, TippingPoint):
            names = ["sd", "rho"]
            note = (
                f"A {results.unit_shape.shape_name()} confounder, {point.direction} direction. "
                f"Blank is beyond SD {point.max_sd:g}."
            )
            note += f" {robustness.NO_FLOOR}" if results.fit.monotone else ""
        else:
            names = ["share"]
            note = (
                f"{'Higher' if point.sign > 0 else 'Lower'} outcomes are treated more often. "
                f"Blank is beyond {point.max_share:g}."
            )
        for name in names:
            lower, upper = (None, None) if name == "rho" else (point.lower, point.upper)
            yield f"The estimate of {reaches}", name, getattr(point, name), lower, upper, note
            first = getattr(point, f"interval_{name}")
            yield _line(f"The interval of {reaches}", name, first, note)


def _benchmarks(results: Results) -> Iterator[Line]:
    for found in results.benchmarks:
        note = "" if found.against else "Too large to use."
        if isinstance(results.effects, Tilted):
            yield _line(found.name, "share", found.share)
        else:
            yield _line(found.name, "sd", found.sd if found.effect else None, note)
            own = f"{found.name}, in its own direction ({found.direction})"
            yield _line(own, results.average, found.effect, note)
        yield _line(f"{found.name}, against the finding", results.average, found.against, note)


def _subgroups(results: Results) -> Iterator[Line]:
    cautions = [*results.cautions_over_all, groups.EXPLORATORY_MEANS]
    for leaf in results.subgroups.leaves:
        note = " ".join([f"{len(leaf.rows):,} rows.", *cautions])
        yield _line(leaf.name, results.subgroups.measure, leaf.effect, note)


def _others(results: Results) -> Iterator[Line]:
    for found in results.others:
        title = found.method.title + (f" ({found.variant})" if found.variant else "")
        if found.effect or found.reason:
            note = found.reason or " ".join([*results.cautions_over_all, *found.notes])
            yield _line(title, results.effects.measures[0], found.effect, note)
        for each in found.thresholds:
            yield _line(found.method.title, each.measure, each.value, each.meaning)
