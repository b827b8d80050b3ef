"""The results as captioned tables of text, the same in the report and in LaTeX."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from forecause_core.reporting import comparison, findings, robustness, tables, tilting, words
from forecause_core.reporting.results import Results, assumption
from forecause_core.runs.provenance import versions
from forecause_core.runs.tasks import data_hash
from forecause_core.sensitivity.effects import MEASURES, no_effect
from forecause_core.sensitivity.groups import MEAN_MEASURES
from forecause_core.sensitivity.tilting import Tilted
from forecause_core.sensitivity.tipping import TippingPoint

NAMES = MEASURES | MEAN_MEASURES


@dataclass(frozen=True, eq=False)
class Table:
    caption: str
    frame: pd.DataFrame


def effects(results: Results) -> Table:
    study, start = results.fit.require_study(), results.adjusted
    crude = {"Estimate": "Crude, one arm against the other"}
    for name in start.measures:
        value, decimals = findings.crude(study, name), words.decimals_for(start.measure(name), name)
        shown = "–" if value is None else words.amount(value, name, decimals) + words.unit(name)
        crude[NAMES[name].capitalize()] = shown
    rows = [crude, {"Estimate": "Adjusted for covariates", **_cells(start)}]
    if assumption(results.effects) != assumption(start):
        label = f"Assuming: {assumption(results.effects)}"
        rows.append({"Estimate": label, **_cells(results.effects)})
    subject = comparison.subject(study)
    caption = f"T{subject[1:]}, for {results.whose}, with 95% intervals."
    return Table(caption, pd.DataFrame(rows))


def quantiles(results: Results) -> Table:
    caption = (
        f"Differences between the two outcomes' percentiles, with {assumption(results.effects)}."
    )
    if isinstance(results.effects, Tilted):
        return Table(caption, tilting.quantile_table(results.effects))
    return Table(caption, pd.DataFrame())


def goal(results: Results, threshold: float) -> str:
    measure = results.average
    if threshold == no_effect(measure):
        return "no effect"
    scaled = 100 * threshold if measure == "risk_difference" else threshold
    return f"{scaled:g}{words.unit(measure)}".replace("-", "−")


def tipping(results: Results) -> Table:
    def strength(point: TippingPoint, sd: float | None, rho: float | None) -> str:
        return f"None up to SD {point.max_sd:g}" if sd is None else words.strength(sd, rho)

    rows = []
    for point in results.tipping:
        if isinstance(point, TippingPoint):
            size, spread = strength(point, point.sd, point.rho), robustness.tipping_interval(point)
            first, way = strength(point, point.interval_sd, point.interval_rho), point.direction
        else:
            size, spread = tilting.share(point.share), tilting.tipping_interval(point)
            first = tilting.share(point.interval_share)
            way = f"{'higher' if point.sign > 0 else 'lower'} outcomes are treated"
        rows.append([goal(results, point.threshold), way, size, spread, first])
    columns = ["To reach", "Direction", "The estimate needs", "95% interval", "The interval needs"]
    scale = "as shares of the variance in treatment that the covariates leave"
    if not isinstance(results.effects, Tilted):
        scale = f"for a {results.unit_shape.shape_name()} confounder"
    caption = f"Tipping points of the {NAMES[results.average]}, {scale}."
    return Table(caption, pd.DataFrame(rows, columns=columns))


def benchmarks(results: Results) -> Table:
    def shown(effect: Any) -> str:
        return tables.cell(effect, results.average) if effect else "Too large"

    rows = []
    for found in results.benchmarks:
        if isinstance(results.effects, Tilted):
            cells = {"Share of variance": tilting.share(found.share)}
        else:
            size = words.strength(found.sd, found.rho) if found.effect else "Too large"
            cells = {"Confounder": size, "In its own direction": shown(found.effect)}
        rows.append(
            {"As strong as": found.name, **cells, "Against the finding": shown(found.against)}
        )
    caption = (
        f"The {NAMES[results.average]} with hidden confounding as strong as measured covariates. "
        "These are points of reference, not bounds."
    )
    return Table(caption, pd.DataFrame(rows))


def scenarios(results: Results) -> Table:
    found = results.scenario_effects
    frame = pd.DataFrame({"Assuming": assumption(each), **_cells(each)} for each in found)
    if any(floors := [getattr(each, "floor_share", 0) for each in found]):
        frame["Rows held at zero"] = list(map(words.percent, floors))
    return Table(f"Scenarios for {results.whose}, with 95% intervals.", frame)


def other_effects(results: Results) -> Table:
    frame = comparison.effects_table(results.others, results.fit.require_study())
    return Table(f"Each method's average effect over all {results.fit.rows:,} rows.", frame)


def other_thresholds(results: Results) -> Table:
    caption = "How much hidden confounding it would take, by each method."
    return Table(caption, comparison.thresholds_table(results.others))


def record(results: Results) -> Table:
    """What someone needs in order to get these numbers again."""
    fit = results.whole
    study, settings = fit.require_study(), asdict(fit.settings) if fit.settings else {}
    # Leave out the settings that this kind of fit does not read.
    unread = {"model": study.continuous or fit.monotone, "distribution": not study.continuous}
    settings = {name: value for name, value in settings.items() if not unread.get(name)}

    def listed(values: dict[str, Any]) -> str:
        return ", ".join(f"{name} {value}" for name, value in values.items() if value)

    facts = {
        "Data": results.source,
        "Levels": words.levels(study),
        "Effect on": results.whose,
        "Assuming": assumption(results.effects),
        "Seed": str(settings.pop("seed", "")),
        "Settings": listed(settings),
        "Other methods' settings": listed(dict(results.method_options)),
        "Data hash (SHA-256)": data_hash(study),
        "Computed with": listed(versions()),
    }
    rows = [(name, value) for name, value in facts.items() if value]
    return Table("How these results were made.", pd.DataFrame(rows, columns=["Item", "Value"]))


def _cells(found: Any) -> dict[str, str]:
    return {
        NAMES[name].capitalize(): tables.cell(found.measure(name), name) for name in found.measures
    }
