"""What a user can choose about the comparison."""

from dataclasses import dataclass, replace

import pandas as pd

from forecause_core.confounders import Confounder, Normal
from forecause_core.data.setup import find_columns
from forecause_core.data.study import Study
from forecause_core.errors import ForecauseError
from forecause_core.fitting.settings import Settings
from forecause_core.methods.bivariate import require_rho
from forecause_core.methods.lasso import PENALTIES
from forecause_core.sensitivity.effects import SIGNS, require_choice
from forecause_core.sensitivity.selection import Selection


@dataclass(frozen=True)
class Options:
    """Each choice reaches only the methods named beside it.

    Attributes
    ----------
    confounder, direction : forecause, as for ``solve``; a ``Selection`` for a continuous outcome
    rho : bivariate probit. Left out, it is estimated if there is an instrument, and otherwise is
        the correlation that ``confounder`` implies.
    instrument : bivariate probit; a column that enters the treatment equation only
    fixed : covariates that post-double-selection always keeps, and that Oster and the linear
        Altonji-Elder-Taber ratio partial out instead of comparing with
    penalty, expand : post-double-selection; a key of ``PENALTIES``, and whether to add squares
        and interactions
    group : Bayesian causal forest; a column whose levels get random effects
    seed : the forests, the bootstrap and the cross-validation folds
    """

    confounder: Confounder | Selection = Normal(0.0)
    direction: str | None = None
    rho: float | None = None
    instrument: str | None = None
    fixed: tuple[str, ...] = ()
    penalty: str = "plugin"
    expand: bool = False
    group: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.confounder, Confounder | Selection):
            raise ForecauseError(
                "confounder must be a density, such as Normal(sd=0.5), or a Selection."
            )
        if self.direction is not None:
            require_choice("direction", self.direction, SIGNS)
        require_choice("penalty", self.penalty, PENALTIES)
        require_rho(self.rho or 0.0)
        object.__setattr__(self, "seed", Settings(seed=self.seed).seed)

    @property
    def sd(self) -> float:
        """The confounder's SD. A selection has none."""
        return self.confounder.sd if isinstance(self.confounder, Confounder) else 0.0

    def checked(self, study: Study) -> "Options":
        """With each column spelled as the study has it."""
        if study.continuous and (self.sd or self.direction):
            raise ForecauseError(
                "This outcome is continuous, so an SD and a direction do not apply. Give the "
                "confounding as a Selection, or with --share or --gamma."
            )
        if not study.continuous and isinstance(self.confounder, Selection):
            raise ForecauseError("This outcome is yes/no. Give a density, such as Normal(sd=0.5).")
        instrument, group = (
            None if name is None else str(column(study, name).name)
            for name in (self.instrument, self.group)
        )
        fixed = tuple(find_columns(study.covariates, self.fixed))
        return replace(self, instrument=instrument, group=group, fixed=fixed)


def spare_columns(study: Study) -> list[str]:
    """Every column but the treatment and the outcome."""
    return list(dict.fromkeys([*study.covariates.columns, *study.others.columns]))


def column(study: Study, name: str) -> pd.Series:
    (found,) = find_columns(pd.DataFrame(columns=spare_columns(study)), [name])
    return (study.covariates if found in study.covariates else study.others)[found]
