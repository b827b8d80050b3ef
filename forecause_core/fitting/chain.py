"""One MCMC chain: the propensity's model and the outcome's, drawn side by side."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from forecause_core.arrays import Flags, Floats
from forecause_core.fitting import continuous_models, models
from forecause_core.fitting.features import Predictors
from forecause_core.fitting.forests.base import ForestFactory
from forecause_core.fitting.settings import PROBIT_LIMIT, THIN

OUTCOME_MODELS: dict[str, type[models.OutcomeModel]] = {
    "causal_forest": models.CausalForest,
    "single_forest": models.SingleForest,
    "per_arm": models.PerArm,
    "monotone": models.Monotone,
    "normal": continuous_models.NormalArms,
    "two_part": continuous_models.TwoPart,
}


@dataclass(frozen=True, eq=False)
class Problem:
    """What to fit. The models predict for every row, and learn from those in ``training_rows``.

    With ``swapped``, the outcome model is given the event's absence, and its draws are negated.
    """

    predictors: Predictors
    treated: Flags
    response: Floats
    training_rows: Flags
    model: str
    swapped: bool
    trees: ForestFactory


class Chain:
    """Call ``sweep_propensity``, then ``start_outcome`` with its estimate, then ``sample``."""

    def __init__(self, problem: Problem, seed: list[int]) -> None:
        self._problem, self._random = problem, np.random.default_rng(seed)
        self._propensity = models.Propensity(
            problem.predictors, problem.treated, problem.training_rows, problem.trees, self._random
        )
        self._outcome: models.OutcomeModel

    def sweep_propensity(self, sweeps: int) -> Floats:
        """Sweep the propensity's model alone, and return the propensity where that ends."""
        for _ in range(sweeps):
            self._propensity.sweep()
        return ndtr(self._propensity.index)

    def start_outcome(self, propensity: Floats) -> None:
        problem = self._problem
        self._outcome = OUTCOME_MODELS[problem.model](
            problem.predictors,
            problem.treated,
            ~problem.response if problem.swapped else problem.response,
            propensity.clip(1e-4, 1 - 1e-4),
            problem.training_rows,
            problem.trees,
            self._random,
        )

    def sample(self, count: int, sweeps: int, with_propensity: bool = True) -> list[models.Draw]:
        """``count`` draws, each after ``sweeps`` of the outcome's model. Unless told not to, the
        propensity's model sweeps once for every ``THIN`` of those."""
        draws = []
        for _ in range(count):
            for _ in range(sweeps):
                self._outcome.sweep()
            for _ in range(sweeps // THIN if with_propensity else 0):
                self._propensity.sweep()
            draws.append(self._draw())
        return draws

    def _draw(self) -> models.Draw:
        """A fit's arrays at one draw, and the ``effects`` on all rows, the treated and controls."""
        draw, sign = self._outcome.draw(), -1 if self._problem.swapped else 1
        probits = np.array([self._propensity.index, *draw.pop("risks", [])], np.float32)
        probits.clip(-PROBIT_LIMIT, PROBIT_LIMIT, out=probits)
        effects = sign * self._outcome.effects(ndtr(probits), draw)
        probits[1:] *= sign
        kept = {name: np.array(part, np.float32) for name, part in draw.items()}
        return kept | {"probits": probits, "effects": effects}
