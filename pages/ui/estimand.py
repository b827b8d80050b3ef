"""Whose effect the pages show, for either kind of outcome."""

from typing import TypeVar, cast

from forecause_core.diagnostics.checks import overlap, with_support
from forecause_core.fitting.draws import Fit
from forecause_core.reporting import words
from pages.ui import choices

F = TypeVar("F", bound=Fit)


def choose(fit: F, populations: bool) -> tuple[F, str]:
    """Draw the controls, and give the fit for the chosen rows, and the population."""
    population = "all"
    if populations:
        labels = {name: label.capitalize() for name, label in words.POPULATIONS.items()}
        population = choices.pick("Effect on", "population", labels)
    lacking = fit.rows - int(overlap(fit).supported.sum())
    if 0 < lacking < fit.rows:
        hint = f"Leaves out {lacking:,} rows that have almost no counterpart in the other arm."
        choices.toggle("Only rows with support", "supported", help=hint)
    return rows(fit), population


def rows(fit: F) -> F:
    """The fit for the rows that the user has chosen."""
    restricted = choices.parsed("supported", False) and overlap(fit).supported.any()
    return cast(F, with_support(fit)) if restricted else fit
