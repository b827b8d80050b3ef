"""The results as captioned tables of text, the same in the report and in LaTeX."""

from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from forecause_core.reporting import comparison, findings, robustness, tables, tilting, words
from forecause_core.reporting.results import Results
from forecause_core.reporting.tables import NAMES, assumption
from forecause_core.runs.provenance import versions
from forecause_core.runs.tasks import data_hash
from forecause_core.sensitivity.tilting import Tilted
from forecause_core.sensitivity.tipping import TippingPoint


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
    rows = [crude, {"Estimate": "Adjusted for covariates", **tables.measures(start)}]
    if assumption(results.effects) != assumption(start):
        label = f"Assuming: {assumption(results.effects)}"
        rows.append({"Estimate": label, **tables.measures(results.effects)})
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


def tipping(results: Results) -> Table:
    rows = []
    for point in results.tipping:
        if isinstance(point, TippingPoint):
            size, first = robustness.needed(point)
            spread, way = robustness.tipping_interval(point), point.direction
        else:
            size, spread = tilting.share(point.share), tilting.tipping_interval(point)
            first = tilting.share(point.interval_share)
            way = f"{'higher' if point.sign > 0 else 'lower'} outcomes are treated"
        rows.append([words.goal(point.threshold, results.average), way, size, spread, first])
    columns = ["To reach", "Direction", "The estimate needs", "95% interval", "The interval needs"]
    scale = "as shares of the variance in treatment that the covariates leave"
    if not isinstance(results.effects, Tilted):
        scale = f"for a {results.unit_shape.shape_name()} confounder"
    caption = f"Tipping points of the {NAMES[results.average]}, {scale}."
    return Table(caption, pd.DataFrame(rows, columns=columns))


def benchmarks(results: Results) -> Table:
    caption = (
        f"The {NAMES[results.average]} with hidden confounding as strong as measured covariates. "
        "These are points of reference, not bounds."
    )
    return Table(caption, tables.benchmark_table(results.benchmarks, results.average))


def scenarios(results: Results) -> Table:
    frame = tables.scenario_table(map(tables.scenario_row, results.scenario_effects))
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
