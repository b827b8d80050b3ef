"""A study's headline figures, as text or as JSON."""

import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from forecause_core.confounders import Confounder
from forecause_core.diagnostics.checks import diagnose
from forecause_core.fitting.draws import Fit
from forecause_core.methods.evalue import evalues
from forecause_core.reporting import findings, robustness, words
from forecause_core.sensitivity.benchmarks import (
    MULTIPLES,
    Benchmark,
    benchmark,
    strongest_covariates,
)
from forecause_core.sensitivity.effects import MEASURES, Effects, adjusted, solve
from forecause_core.sensitivity.exploring import View, view
from forecause_core.sensitivity.shapes import no_assumption_bounds
from forecause_core.sensitivity.tilting import Tilted
from forecause_core.sensitivity.tipping import TippingPoint, tipping_point


@dataclass(frozen=True)
class Summary:
    view: View
    tipping: TippingPoint
    threshold: TippingPoint | None
    benchmarks: list[Benchmark]

    @property
    def effects(self) -> Effects:
        return self.view.effects

    def paragraph(self) -> str:
        effects = self.effects
        return robustness.paragraph(
            effects.fit, effects.confounder, effects.population, self.benchmarks[:1]
        )

    def to_dict(self) -> dict[str, Any]:
        effects = self.effects
        fit, population = effects.fit, effects.population
        study, start = fit.require_study(), adjusted(fit, population)
        values = evalues(start.risk_ratio)
        return {
            **common_fields(effects),
            "crude_risk_difference": findings.crude(study, "risk_difference"),
            "adjusted_risk_difference": start.risk_difference.to_dict(),
            "tipping_point": self.tipping.to_dict(),
            "threshold_point": self.threshold and self.threshold.to_dict(),
            "benchmarks": [found.to_dict() for found in self.benchmarks],
            "e_value": {"estimate": values.estimate, "limit": values.limit},
            "no_assumption_bounds": no_assumption_bounds(fit, population),
            "cautions": findings.cautions(self.view),
            "paragraph": self.paragraph(),
        }

    def to_text(self) -> str:
        effects = self.effects
        fit, population, confounder = effects.fit, effects.population, effects.confounder
        study = fit.require_study()
        crude = words.amount(findings.crude(study, "risk_difference") or 0, "risk_difference")
        start = adjusted(fit, population).risk_difference
        table = {
            "Crude difference": f"{crude} points",
            "Adjusted for covariates": words.with_interval(start, "risk_difference"),
            "Hidden confounder": f"{confounder.describe()}, {effects.direction} direction",
            **{
                label.capitalize(): words.with_interval(effects.measure(name), name)
                for name, label in MEASURES.items()
            },
        }
        closing = [
            robustness.verdict(fit, confounder, population),
            self.threshold and robustness.tipping(study, self.threshold, confounder),
            fit.monotone and robustness.NO_FLOOR,
            *map(robustness.benchmark, self.benchmarks),
            robustness.evalue(fit, population),
        ]
        cautions = findings.cautions(self.view)
        return laid_out(effects, cautions, findings.headline(self.view), table, closing)


def common_fields(effects: Effects | Tilted) -> dict[str, Any]:
    """What the JSON holds for either kind of outcome."""
    fit, study = effects.fit, effects.fit.require_study()
    return {
        "rows_used": fit.rows,
        "treatment": asdict(study.treatment),
        "outcome": asdict(study.outcome),
        **effects.to_dict(),
        "diagnostics": diagnose(effects).to_dict(),
        "settings": fit.settings and asdict(fit.settings),
        "audit": study.audit.to_dict(),
    }


def laid_out(
    effects: Effects | Tilted,
    cautions: list[str],
    headline: str,
    table: dict[str, str],
    closing: Sequence[object],
) -> str:
    """The text for a terminal. The table gains a line on the sampler."""
    check = diagnose(effects).convergence[effects.measures[0]]
    sampler = {"Sampler": f"R-hat {check.rhat:.3f}, {check.effective_draws:.0f} effective draws"}
    opening = [*(f"Caution: {caution}" for caution in cautions), headline]
    return "\n\n".join(
        [
            *(textwrap.fill(part, 88) for part in opening),
            "\n".join(f"  {name:<25}{value}" for name, value in (table | sampler).items()),
            *(textwrap.fill(str(part), 88) for part in closing if part),
        ]
    )


def summarise(
    fit: Fit,
    confounder: Confounder,
    direction: str | None = None,
    population: str = "all",
    threshold: float | None = None,
    benchmark_columns: Sequence[str] | None = None,
) -> Summary:
    """Tipping points are for the confounder's shape. The default benchmark is the strongest."""
    columns = benchmark_columns or strongest_covariates(fit)[:1]
    return Summary(
        view(solve(fit, confounder, direction, population), exact=True),
        tipping_point(fit, confounder, population=population),
        None
        if threshold is None
        else tipping_point(fit, confounder, threshold=threshold, population=population),
        [benchmark(fit, columns, m, population=population) for m in MULTIPLES if columns],
    )
