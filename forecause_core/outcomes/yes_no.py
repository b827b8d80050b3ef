"""An outcome that either happens or does not."""

from dataclasses import dataclass

import numpy as np

from forecause_core import measures
from forecause_core.fitting.settings import Settings
from forecause_core.outcomes.base import Outcome
from forecause_core.study.study import Study
from forecause_core.support.errors import ForecauseError


@dataclass(frozen=True, eq=False, repr=False)
class YesNo(Outcome):
    """``probits`` has three layers: the propensity e, and the observed risks p1 and p0."""

    key = "yes_no"
    adjective = "yes/no"
    assumptions = ("confounder",)
    arms = (measures.RISK_TREATED, measures.RISK_CONTROL)
    difference, ratio = measures.RISK_DIFFERENCE, measures.RISK_RATIO
    bounded = has_roc = True
    prefix = "the chance of "
    subgroup_caveat = (
        "A risk difference also varies with the underlying risk, even when the treatment acts "
        "alike on everyone."
    )

    @property
    def measures(self) -> tuple[measures.Measure, ...]:
        return measures.RISK_DIFFERENCE, measures.RISK_RATIO, measures.MEAN_INDUCEMENT_RATIO

    @classmethod
    def describes(cls, study: Study) -> bool:
        return not study.continuous

    @classmethod
    def model_for(cls, study: Study, settings: Settings) -> str:
        if settings.distribution != "auto":
            raise ForecauseError(
                f'The outcome "{study.outcome.column}" is yes/no. Leave out distribution, which '
                "is for a continuous outcome."
            )
        return "monotone" if settings.monotone else settings.model

    @classmethod
    def unread_settings(cls, settings: Settings) -> set[str]:
        return {"distribution", "model"} if settings.monotone else {"distribution"}

    def fault(self, study: Study | None) -> str | None:
        if len(self.probits) != 3:
            return "its draws have the wrong shape"
        if study and not np.isin(study.response, (0, 1)).all():
            return "an outcome is not 0 or 1"
        return None

    @property
    def probability_titles(self) -> tuple[str, ...]:
        return "Chance of treatment", "Risk among the treated", "Risk among the controls"
