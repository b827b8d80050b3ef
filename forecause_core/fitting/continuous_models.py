"""The models of a continuous outcome. A draw is one vector for each arm, treated first: the rows'
locations, in a two-part model their probits, the packed ``Residuals``, and two corrections."""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from forecause_core.arrays import Flags, Floats
from forecause_core.fitting.features import smooth_terms
from forecause_core.fitting.forest import Trees
from forecause_core.fitting.models import (
    PROPENSITY_SDS,
    Model,
    PerArm,
    linear_part,
    outcome_features,
)
from forecause_core.fitting.residuals import Residuals

COMPONENTS = 24
# In units of the arm's own SD: the noise's prior guess, with the weight of three rows, and the
# prior SDs of the forest and of a component's centre.
_NOISE_GUESS, _NOISE_ROWS, _FOREST_SD, _CENTRE_SD = 0.2, 3, 0.5, 2.0


class NormalArms(Model):
    """BART with normal noise, separately in each arm. It learns from the rows in ``seen``."""

    def __init__(
        self,
        covariates: Floats,
        treated: Flags,
        response: Floats,
        propensity: Floats,
        seen: Flags,
        trees: Trees,
        random: Generator,
    ) -> None:
        terms, _ = smooth_terms(covariates, response, [treated], seen)
        features = outcome_features(covariates, propensity)
        free = [x - x.mean() for x in (propensity, ndtri(propensity))]
        self.arms = [
            _Regression(features, free, terms, response, arm & seen, trees, random)
            for arm in (treated, ~treated)
        ]
        self.warm_up()

    def update(self, trees: bool) -> None:
        for arm in self.arms:
            arm.update(trees)

    def sweep(self) -> None:
        self.update(trees=True)

    def draw(self) -> list[Floats]:
        # One component, of weight 1 and centre 0, and means that need no correction.
        return [np.r_[arm.location, arm.unit * arm.noise**0.5, 1, 0, 1, 1] for arm in self.arms]


class TwoPart(Model):
    """Probit BART for being above zero, and BART with mixture residuals for the log of the amount.

    The mixture learns from the regression's residuals and never feeds back: if it did, tied or
    rounded amounts would pull the regression flat and leave their confounding in the estimate.
    """

    def __init__(
        self,
        covariates: Floats,
        treated: Flags,
        response: Floats,
        propensity: Floats,
        seen: Flags,
        trees: Trees,
        random: Generator,
    ) -> None:
        positive = response > 0
        self._response, self._random, self._arms = response, random, (treated, ~treated)
        self._odds = (1 / propensity - 1, 1 / (1 / propensity - 1))
        self._zeros = PerArm(covariates, treated, positive, propensity, seen, trees, random)
        logs = np.log(np.where(positive, response, 1))
        self._logs = NormalArms(
            covariates, treated, logs, propensity, seen & positive, trees, random
        )
        self._mixtures = [_DirichletMixture(arm.left_over, random) for arm in self._logs.arms]

    def update(self, trees: bool) -> None:
        self._zeros.update(trees)
        if trees:
            self._logs.update(trees)
            for arm, mixture in zip(self._logs.arms, self._mixtures, strict=True):
                mixture.update(arm.left_over)

    def draw(self) -> list[Floats]:
        draws = []
        for arm, probit in enumerate(self._zeros.draw()):
            logs = self._logs.arms[arm]
            packed = self._mixtures[arm].packed(logs.unit)
            means = np.exp(logs.location) * Residuals.unpack(packed[:, None]).mean_of_exp
            corrections = self._corrections(arm, ndtr(probit) * means)
            draws.append(np.concatenate([logs.location, probit, packed, corrections]))
        return draws

    def _corrections(self, arm: int, means: Floats) -> list[float]:
        """The two factors that make the model's means agree with the observed ones.

        A model of logs misses the mean whenever their spread varies with the covariates. So each
        draw is scaled to a Bayesian bootstrap of the arm's outcomes: as they are for the arm's own
        rows, and weighted by the odds of being in the other arm for that arm's rows.
        """
        own = self._arms[arm]
        bootstrap, odds = self._random.exponential(size=own.sum()), self._odds[arm][own]
        odds = np.minimum(odds, odds.mean() * len(odds) ** 0.5)  # Ionides' (2008) truncation
        return [
            weights @ self._response[own] / (weights @ means[own])
            for weights in (bootstrap, bootstrap * odds)
        ]


class _Regression:
    """One arm's linear terms, forest and noise variance, in units of that arm's SD."""

    def __init__(
        self,
        features: Floats,
        free: list[Floats],
        terms: Floats,
        response: Floats,
        used: Flags,
        trees: Trees,
        random: Generator,
    ) -> None:
        self._used, self._random = used, random
        self._centre, self.unit = response[used].mean(), response[used].std()
        self._residual = np.where(used, (response - self._centre) / self.unit, 0)
        self._linear = linear_part(free, PROPENSITY_SDS, terms, random)
        self._forest = trees.forest(features, _FOREST_SD, random)
        self._linear.use_rows(used)
        self._forest.use_rows(used)
        self.noise = 1.0

    @property
    def location(self) -> Floats:
        return self._centre + self.unit * (self._linear.fitted + self._forest.fitted)

    @property
    def left_over(self) -> Floats:
        return self._residual[self._used]

    def update(self, trees: bool) -> None:
        self._linear.update(self._residual, self.noise)
        if trees:
            self._forest.update(self._residual, self.noise)
        self.noise = _noise(self.left_over, self._random)


class _DirichletMixture:
    """Normals with one variance, by Ishwaran and James's (2001) truncated stick-breaking."""

    def __init__(self, values: Floats, random: Generator) -> None:
        self._random, self._concentration = random, 2.0
        self._centres = np.linspace(values.max(), values.min(), COMPONENTS)
        self._weights, self._variance = np.full(COMPONENTS, 1 / COMPONENTS), values.var() / 16
        self._counts = np.ones(COMPONENTS, int)

    def update(self, values: Floats) -> None:
        random = self._random
        logs = np.log(self._weights) - (values[:, None] - self._centres) ** 2 / (2 * self._variance)
        sums = np.exp(logs - logs.max(axis=1, keepdims=True)).cumsum(axis=1)
        labels = (sums < random.random((len(values), 1)) * sums[:, -1:]).sum(axis=1)
        counts = self._counts = np.bincount(labels, minlength=COMPONENTS)
        later = len(values) - counts.cumsum()
        sticks = random.beta(1 + counts, self._concentration + later)[:-1].clip(1e-10, 1 - 1e-10)
        self._weights = np.append(sticks, 1) * np.append(1, np.cumprod(1 - sticks))
        self._concentration = random.gamma(COMPONENTS + 1) / (1 - np.log1p(-sticks).sum())
        precision = counts / self._variance + 1 / _CENTRE_SD**2
        means = np.bincount(labels, values, COMPONENTS) / self._variance / precision
        self._centres = random.normal(means, precision**-0.5)
        self._variance = _noise(values - self._centres[labels], random)

    def packed(self, unit: float) -> Floats:
        """Without the components that hold no row: tilting would magnify what the prior made up."""
        held = self._counts > 0
        parts = [unit * self._variance**0.5], self._weights * held, unit * self._centres * held
        return np.concatenate(parts)


def _noise(residual: Floats, random: Generator) -> float:
    squares = _NOISE_ROWS * _NOISE_GUESS**2 + residual @ residual
    return float(squares / random.chisquare(_NOISE_ROWS + len(residual)))
