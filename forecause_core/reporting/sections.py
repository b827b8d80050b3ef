"""What the report says, in order. It is made of the app's own sentences, tables and charts."""

from collections.abc import Iterator
from dataclasses import dataclass

from forecause_core.charts.figure import Figure
from forecause_core.charts.gallery import Charts, gallery
from forecause_core.diagnostics.checks import diagnose, overlap
from forecause_core.fitting.convergence import MAX_RHAT, MIN_EFFECTIVE_DRAWS
from forecause_core.reporting import (
    audit,
    comparison,
    diagnostics,
    findings,
    groups,
    robustness,
    tilting,
)
from forecause_core.reporting import result_tables as tables
from forecause_core.reporting.references import cited
from forecause_core.reporting.result_tables import Table
from forecause_core.reporting.results import Results
from forecause_core.sensitivity.tilting import Tilted


@dataclass(frozen=True)
class Say:
    """A paragraph. ``tone`` is "lead", "body", "note" or "warning"."""

    text: str
    tone: str = "body"


@dataclass(frozen=True, eq=False)
class Drawn:
    """Charts by title. Several stand two abreast."""

    figures: dict[str, Figure]

    @classmethod
    def of(cls, charts: Charts) -> "Drawn":
        return cls({title: make() for title, make in charts.items()})


Blocks = Iterator[Say | Table | Drawn]
Gallery = dict[str, Charts]


def sections(results: Results) -> dict[str, list[Say | Table | Drawn]]:
    parts = {
        "The finding": _finding,
        "How much confounding would it take?": _robustness,
        "Who is affected": _subgroups,
        "Other methods": _others,
        "The data": _data,
        "Diagnostics": _diagnostics,
        "Methods": _methods,
        "To reproduce": _record,
    }
    charts = gallery(results)
    made = {title: list(part(results, charts)) for title, part in parts.items()}
    return {title: blocks for title, blocks in made.items() if blocks}


def _finding(results: Results, charts: Gallery) -> Blocks:
    effects = results.effects
    yield from (Say(caution, "warning") for caution in results.cautions)
    yield Say(results.headline, "lead")
    yield Say(results.verdict)
    yield tables.effects(results)
    yield Drawn.of(charts["finding"])
    yield tables.quantiles(results)
    if not isinstance(effects, Tilted):
        yield Say(
            findings.meaning_of_sd(results.fit.require_study(), effects.confounder.sd), "note"
        )


def _robustness(results: Results, charts: Gallery) -> Blocks:
    effects, fit = results.effects, results.fit
    yield Drawn.of(charts["curve"])
    yield tables.tipping(results)
    yield tables.benchmarks(results)
    if fit.monotone:
        yield Say(robustness.NO_FLOOR, "note")
    yield Drawn.of(charts["contour"])
    if isinstance(effects, Tilted):
        held = f" Selection on being above zero is held at {tilting.share(results.zero_share)}."
        differs = "The effect when selection differs between the two outcomes."
        yield Say(differs + held * effects.fit.two_part, "note")
    else:
        sides = "The effect when the confounder is stronger on one side"
        yield Say(f"{sides}, in the direction that works against the finding.", "note")
        yield Say(robustness.evalue(fit, results.population))
    yield tables.scenarios(results)


def _subgroups(results: Results, charts: Gallery) -> Blocks:
    yield Say(groups.headline(results.subgroups))
    yield Say(" ".join(results.cautions_over_all), "warning")
    if len(results.subgroups.leaves) > 1:
        yield Drawn.of(charts["subgroups"])
        continuous = isinstance(results.effects, Tilted)
        yield Say(groups.EXPLORATORY_MEANS if continuous else groups.EXPLORATORY, "note")


def _others(results: Results, charts: Gallery) -> Blocks:
    if not results.others:
        return
    yield Say(comparison.headline(results.others, results.fit.require_study()))
    yield Say(" ".join(results.cautions_over_all), "warning")
    if any(found.effect for found in results.others):
        yield Drawn.of(charts["methods"])
    yield tables.other_effects(results)
    yield tables.other_thresholds(results)
    yield from (Say(note, "note") for note in comparison.notes(results.others))


def _data(results: Results, charts: Gallery) -> Blocks:
    study = results.whole.require_study()
    yield Say(f"{audit.rows_sentence(study)} {audit.roles_sentence(study)}")
    if lacking := results.whole.rows - results.fit.rows:
        yield Say(f"The results leave out a further {lacking:,} of those for lack of support.")
    arms = audit.outcome_table(study).reset_index(names="Arm", allow_duplicates=True)
    yield Table("The outcome in each arm.", arms)
    yield from (Say(warning, "warning") for warning in study.audit.warnings)
    if names := ", ".join(map(str, study.covariates)):
        yield Say(f"Adjusted for: {names}. {audit.missing_sentence(study)}")
        yield Say(audit.TIMING, "note")
    yield from (Say(f"Left out: {column}", "note") for column in study.audit.columns_left_out)
    yield Say(audit.balance_sentence(study))
    yield Drawn.of(charts["data"])


def _diagnostics(results: Results, charts: Gallery) -> Blocks:
    effects, fit, found = results.effects, results.fit, diagnose(results.effects)
    yield Say(diagnostics.headline(found, results.population))
    yield Drawn.of(charts["sampler"])
    caption = (
        f"Convergence of {fit.chains} chains of {fit.sweeps:,} sweeps. R-hat should be under "
        f"{MAX_RHAT}, with {MIN_EFFECTIVE_DRAWS} or more effective draws."
    )
    yield Table(caption, diagnostics.convergence_table(found))
    yield Drawn.of(charts["overlap"])
    yield Say(diagnostics.support(overlap(results.whole)), "note")
    yield Drawn.of(charts["calibration"])
    yield Say("Each should follow the diagonal. These are the rows the model learnt from.", "note")
    if isinstance(effects, Tilted):
        yield Say(tilting.without_model(effects))


def _methods(results: Results, charts: Gallery) -> Blocks:
    yield Say(results.paragraph)
    if results.fit.rows < results.whole.rows:
        yield Say(
            f"The model was fitted to {results.whole.rows:,} observations, and the effects are "
            f"for the {results.fit.rows:,} that have counterparts in the other arm."
        )
    yield cited(results)


def _record(results: Results, charts: Gallery) -> Blocks:
    yield tables.record(results)
