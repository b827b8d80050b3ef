"""The kinds of outcome. Each has a module, and a place in ``KINDS``."""

from forecause_core.data.study import Study
from forecause_core.outcomes.base import Outcome
from forecause_core.outcomes.continuous import Continuous
from forecause_core.outcomes.yes_no import YesNo

KINDS: tuple[type[Outcome], ...] = (YesNo, Continuous)


def kind_of(study: Study) -> type[Outcome]:
    return next(kind for kind in KINDS if kind.describes(study))
