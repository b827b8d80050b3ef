"""A continuous study's headline figures, as text or as JSON."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from forecause_core.diagnostics.continuous import reweighted, shape_gap
from forecause_core.fitting.draws import Fit
from forecause_core.reporting import findings, words
from forecause_core.reporting import tilting as sentences
from forecause_core.reporting.summary import common_fields, laid_out
from forecause_core.sensitivity.benchmarks import MULTIPLES
from forecause_core.sensitivity.selection import Selection
from forecause_core.sensitivity.tilting import DIFFERENCE, Tilted, solve
from forecause_core.sensitivity.tilting_benchmarks import (
    SelectionBenchmark,
    benchmark,
    strongest_covariates,
)
from forecause_core.sensitivity.tilting_curves import SelectionPoint, tipping_point


@dataclass(frozen=True)
class TiltingSummary:
    effects: Tilted
    adjusted: Tilted
    tipping: SelectionPoint
    threshold: SelectionPoint | None
    benchmarks: list[SelectionBenchmark]

    def paragraph(self) -> str:
        return sentences.paragraph(self.effects.fit, self.effects.population, self.benchmarks[:1])

    def to_dict(self) -> dict[str, Any]:
        effects = self.effects
        return {
            **common_fields(effects),
            "crude_mean_difference": findings.crude(effects.fit.require_study(), DIFFERENCE),
            "adjusted_mean_difference": self.adjusted.mean_difference.to_dict(),
            "tipping_point": self.tipping.to_dict(),
            "threshold_point": self.threshold and self.threshold.to_dict(),
            "benchmarks": [found.to_dict() for found in self.benchmarks],
            "reweighted": asdict(reweighted(effects)),
            "shape_gap": shape_gap(effects.fit)[0],
            "cautions": sentences.cautions(effects),
            "paragraph": self.paragraph(),
        }

    def to_text(self) -> str:
        effects = self.effects
        fit, study = effects.fit, effects.fit.require_study()
        quantiles = sentences.quantile_table(effects).itertuples(index=False)
        table = {
            "Model": sentences.model(fit),
            "Crude difference": words.amount(findings.crude(study, DIFFERENCE) or 0, DIFFERENCE),
            "Adjusted for covariates": words.with_interval(
                self.adjusted.mean_difference, DIFFERENCE
            ),
            "With this selection": words.with_interval(effects.mean_difference, DIFFERENCE),
            **{f"  at percentile {level}": difference for level, difference in quantiles},
        }
        closing = [
            sentences.verdict(fit, effects.population),
            self.threshold and sentences.tipping(study, self.threshold),
            *map(sentences.benchmark, self.benchmarks),
        ]
        cautions = sentences.cautions(effects)
        return laid_out(effects, cautions, sentences.headline(effects), table, closing)


def summarise(
    fit: Fit,
    selection: Selection,
    population: str = "all",
    threshold: float | None = None,
    benchmark_columns: Sequence[str] | None = None,
) -> TiltingSummary:
    """The default benchmark is the covariate that most predicts the treatment."""
    columns = benchmark_columns or strongest_covariates(fit)[:1]
    return TiltingSummary(
        solve(fit, selection, population=population),
        solve(fit, population=population),
        tipping_point(fit, population=population),
        None
        if threshold is None
        else tipping_point(fit, threshold=threshold, population=population),
        [benchmark(fit, columns, m, population=population) for m in MULTIPLES if columns],
    )
