"""The effect within groups of rows."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from forecause_core.arrays import Floats, Indices
from forecause_core.data.design import as_numbers
from forecause_core.errors import ForecauseError
from forecause_core.estimate import Estimate
from forecause_core.fitting.draws import fixed_sample
from forecause_core.sensitivity.effects import Effects, contrast, require_choice
from forecause_core.sensitivity.tilting import Tilted

GROUP_MEASURES = {
    "risk_difference": "risk difference",
    "risk_ratio": "risk ratio",
    "risk_control": "risk if untreated",
}
MEAN_MEASURES = {"mean_difference": "mean difference", "mean_control": "mean if untreated"}
_MOST_LEVELS, _BINS = 12, 5


@dataclass(frozen=True, eq=False)
class Group:
    """``rows`` holds positions in the fit."""

    name: str
    rows: Indices = field(repr=False)
    effect: Estimate


def group_measures(effects: Effects | Tilted) -> dict[str, str]:
    """What groups can be compared by. The first is the default."""
    return MEAN_MEASURES if isinstance(effects, Tilted) else GROUP_MEASURES


def group_draws(
    effects: Effects | Tilted, rows: Indices, measure: str, most: int | None = None
) -> Floats:
    """Over these rows, or over a fixed random ``most`` of them."""
    require_choice("measure", measure, group_measures(effects))
    totals = effects.for_rows(fixed_sample(rows, most))
    return of_risks(np.array([totals.risk_treated, totals.risk_control]), measure)


def of_risks(risks: Floats, measure: str) -> Floats:
    """One of ``group_measures``, from the risks or means if treated and if not."""
    return risks[1] if measure.endswith("control") else contrast(risks, measure)


def group(
    effects: Effects | Tilted, name: str, rows: Indices, measure: str, most: int | None
) -> Group:
    return Group(name, rows, Estimate.from_draws(group_draws(effects, rows, measure, most)))


def effect_by(
    effects: Effects | Tilted,
    column: str,
    measure: str | None = None,
    *,
    fewest: int = 1,
    most: int | None = None,
) -> list[Group]:
    """The effect for each level of a column, or for each fifth of a number with many values.

    The model sees a row only through its covariates, so for any other column this shows how those
    rows' covariates differ, not an effect of the column itself. Groups of under ``fewest`` rows
    are pooled, and cuts are rounded as ``blurred_cut`` says. For speed, ``most`` limits the rows
    that a group's average is taken over.
    """
    study, measure = effects.fit.require_study(), measure or effects.measures[0]
    frame = study.covariates if column in study.covariates else study.others
    if column not in frame:
        known = ", ".join([*study.covariates, *study.others])
        raise ForecauseError(f'There is no column "{column}" to group by. Choose from: {known}.')

    def members() -> list[tuple[str, Indices]]:
        values = frame[column].reset_index(drop=True)
        groups = _ranges(values, fewest) if is_quantity(values) else _levels(values)
        return _pooled([*groups, ("missing", np.flatnonzero(values.isna()))], fewest)

    found = effects.fit.derived(("groups", column, fewest), members)
    return [group(effects, name, rows, measure, most) for name, rows in found]


def is_quantity(column: pd.Series) -> bool:
    return column.dtype.kind in "fiuM"


def shown(value: float, column: pd.Series) -> str:
    """A number from ``as_numbers(column)``, in the column's own terms."""
    if column.dtype.kind == "M":
        return str(pd.Timestamp(round(value * 86_400), unit="s")).removesuffix(" 00:00:00")
    return f"{value:,.15g}"


def round_cut(low: float, high: float) -> float:
    """The shortest decimal in [low, high), so that a rule as printed is the rule as applied."""
    for digits in range(-15, 16):
        unit = 10.0**-digits
        cut = round(np.ceil(low / unit - 1e-9) * unit, digits)
        if low <= cut < high:
            return float(cut) + 0.0
    return low


def blurred_cut(values: Floats, low: float, high: float, fewest: int) -> float:
    """The roundest cut among the ``fewest`` or so rows nearest, so that it quotes none of them."""
    below, above = np.sort(values[values <= low]), np.sort(values[values >= high])
    spare = fewest // 2
    if spare and len(below) and len(above):
        low, high = below[-spare - 1 :][0], above[: spare + 1][-1]
    return round_cut(low, high)


def _pooled(groups: list[tuple[str, Indices]], fewest: int) -> list[tuple[str, Indices]]:
    """A pool that is still small takes in the next group, or subtraction would reveal it."""
    kept = sorted((group for group in groups if len(group[1])), key=lambda group: -len(group[1]))
    pool = np.arange(0)
    while kept and (len(kept[-1][1]) < fewest or 0 < len(pool) < fewest):
        pool = np.union1d(pool, kept.pop()[1])
    named = [group for group in groups if any(group is other for other in kept)]
    return named + [("smaller groups together", pool)] * bool(len(pool))


def _ranges(column: pd.Series, fewest: int) -> list[tuple[str, Indices]]:
    values = as_numbers(column)
    present = values[~np.isnan(values)]
    distinct = np.unique(present)
    if len(distinct) <= _MOST_LEVELS:
        return [(shown(value, column), np.flatnonzero(values == value)) for value in distinct]
    inner = np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower")
    places = np.unique(np.searchsorted(distinct, inner).clip(max=len(distinct) - 2))
    cuts = sorted({blurred_cut(present, distinct[i], distinct[i + 1], fewest) for i in places})
    words = [shown(cut, column) for cut in cuts]
    between = [f"over {a}, up to {b}" for a, b in zip(words, words[1:], strict=False)]
    names = [f"up to {words[0]}", *between, f"over {words[-1]}"]
    bins = np.where(np.isnan(values), -1, np.searchsorted(cuts, values))
    return [(name, np.flatnonzero(bins == i)) for i, name in enumerate(names)]


def _levels(column: pd.Series) -> list[tuple[str, Indices]]:
    common = column.value_counts().index[:_MOST_LEVELS]
    groups = [(str(level), np.flatnonzero(column.isin([level]))) for level in common]
    return [*groups, ("all other levels", np.flatnonzero(column.notna() & ~column.isin(common)))]
