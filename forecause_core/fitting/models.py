"""The models of the propensity and of a yes/no outcome."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from forecause_core.arrays import Flags, Floats
from forecause_core.fitting.features import Predictors, linear_features, side_by_side
from forecause_core.fitting.forests.base import Forest, ForestFactory
from forecause_core.fitting.linear import LinearTerms
from forecause_core.fitting.probit import ProbitSampler
from forecause_core.fitting.terms import smooth_terms

# Prior SDs on the probit scale. docs/method.md gives the reasons.
INTERCEPT_SD = 2.0
EFFECT_SD = 1.5
PROPENSITY_SDS = [0.5, 0.1]
SLOPE_SCALE = 0.05
FOREST_SD = 0.2
EFFECT_SLOPE_SCALE = 0.001
EFFECT_FOREST_SD = 0.15
SHARE_FOREST_SD = 0.15
SCORE_SD = 0.7

# Passes in which the linear terms take the slopes, before any tree is grown to imitate them.
_WARM_UP = 30
_MOST_EFFECT_SLOPES = 30


# Arrays by name. Each has a line for the treated arm and then one for the control arm.
Draw = dict[str, Any]


class Propensity:
    def __init__(
        self,
        predictors: Predictors,
        treated: Flags,
        training_rows: Flags,
        trees: ForestFactory,
        random: Generator,
    ) -> None:
        self._treated = treated
        terms, _ = smooth_terms(predictors.linear, treated, [], training_rows)
        forest = trees.make(predictors.ranks, FOREST_SD, random)
        self._model = ProbitSampler(
            linear_part([], [], terms, random), [forest], training_rows, random
        )
        for _ in range(_WARM_UP):
            self._model.update(treated, trees=False)

    def sweep(self) -> None:
        self._model.update(self._treated)

    @property
    def index(self) -> Floats:
        return self._model.index


class OutcomeModel(ABC):
    """What the outcome models share. Each sees the estimated propensity as one more covariate."""

    def __init__(
        self,
        predictors: Predictors,
        treated: Flags,
        response: Floats,
        propensity: Floats,
        training_rows: Flags,
        trees: ForestFactory,
        random: Generator,
    ) -> None:
        self._treated, self._response, self._propensity = treated, response, propensity
        self._training_rows, self._trees, self._random = training_rows, trees, random
        self._propensity_terms = [x - x.mean() for x in (propensity, ndtri(propensity))]
        self._build(predictors)
        for _ in range(_WARM_UP):
            self.sweep(trees=False)

    @staticmethod
    def encode(response: Floats) -> tuple[Floats, dict[str, Floats]]:
        """A study's response as this model takes it, and the arrays that its draws then need."""
        return response == 1, {}

    @abstractmethod
    def _build(self, predictors: Predictors) -> None:
        """Make the model's parts."""

    @abstractmethod
    def sweep(self, trees: bool = True) -> None:
        """One Gibbs pass, over the trees too or over the rest alone."""

    @abstractmethod
    def draw(self) -> Draw:
        """The present state. ``risks`` holds the probits of p1 and p0 at each row."""

    def effects(self, chances: Floats, draw: Draw) -> Floats:
        """The adjusted effect on all rows, the treated and the controls. ``chances`` holds the
        propensity and any risks, as probabilities."""
        return population_means(chances[1] - chances[2], chances[0])

    def _columns(self, predictors: Predictors) -> tuple[Floats, Floats, Floats]:
        """The trees' columns, the linear ones, and a rough score for the outcome."""
        terms, score = smooth_terms(
            predictors.linear, self._response, [self._treated], self._training_rows
        )
        return predictors.ranks_with(self._propensity), terms, score

    def _probit(self, features: Floats, terms: Floats) -> ProbitSampler:
        linear = linear_part(self._propensity_terms, PROPENSITY_SDS, terms, self._random)
        return ProbitSampler(linear, [self._forest(features)], self._training_rows, self._random)

    def _forest(self, features: Floats) -> Forest:
        return self._trees.make(features, FOREST_SD, self._random)


class CausalForest(OutcomeModel):
    """index = mu(x) + tau(x) (treated - propensity), with no sign imposed on tau.

    Centring the treatment on its propensity leaves mu and tau nearly uncorrelated, so shrinking mu
    does not leak into the effect, and the chain moves quickly.
    """

    def _build(self, predictors: Predictors) -> None:
        features, terms, score = self._columns(predictors)
        basis = self._treated - self._propensity
        slopes = terms if terms.shape[1] <= _MOST_EFFECT_SLOPES else terms[:, :0]
        modifiers = linear_features(side_by_side(self._propensity_terms[1], score, slopes))
        self._modifiers = modifiers.astype(np.float32)
        linear = linear_part(
            [basis, *self._propensity_terms],
            [EFFECT_SD, *PROPENSITY_SDS],
            terms,
            self._random,
            self._modifiers * side_by_side(basis),
        )
        self._effect = self._trees.make(
            features, EFFECT_FOREST_SD, self._random, basis, minor=True, alpha=0.5
        )
        self._model = ProbitSampler(
            linear, [self._forest(features), self._effect], self._training_rows, self._random
        )

    def sweep(self, trees: bool = True) -> None:
        self._model.update(self._response, trees)
        if trees:  # In a large study the effect's forest mixes slowest, and it is cheap to repeat.
            self._model.update_forest(self._response, self._effect)

    def draw(self) -> Draw:
        coefficients = self._model.linear.coefficients
        slopes = self._modifiers @ coefficients[-self._modifiers.shape[1] :].astype(np.float32)
        effect = coefficients[1] + slopes + self._effect.predict()
        control = self._model.index - effect * self._treated
        return {"risks": [control + effect, control]}


class Monotone(OutcomeModel):
    """The paper's model: p1 = Φ(h1) and p0 = Φ(h0) Φ(h1), so treatment can only raise the risk."""

    def _build(self, predictors: Predictors) -> None:
        features, terms, score = self._columns(predictors)
        self._risk = self._probit(features, terms)
        unshrunk, sds = [score, self._propensity_terms[1]], [SCORE_SD, PROPENSITY_SDS[1]]
        linear = linear_part(unshrunk, sds, terms[:, :0], self._random, terms)
        forest = self._trees.make(features, SHARE_FOREST_SD, self._random, minor=True)
        self._share = ProbitSampler(linear, [forest], self._training_rows, self._random)

    def sweep(self, trees: bool = True) -> None:
        # The two latent indicators mix slowly, so update them once more without the trees.
        for grow in (False, trees):
            update_monotone(
                self._risk, self._share, self._treated, self._response, self._random, grow
            )

    def draw(self) -> Draw:
        risk = self._risk.index
        return {"risks": [risk, np.minimum(ndtri(ndtr(risk) * ndtr(self._share.index)), risk)]}


class SingleForest(OutcomeModel):
    """One forest that may split on the treatment like any other column."""

    def _build(self, predictors: Predictors) -> None:
        features, terms, _ = self._columns(predictors)
        self._in_other_arm = side_by_side(features, ~self._treated)
        unshrunk = [self._treated - self._propensity, *self._propensity_terms]
        linear = linear_part(unshrunk, [EFFECT_SD, *PROPENSITY_SDS], terms, self._random)
        forest = self._forest(side_by_side(features, self._treated))
        self._model = ProbitSampler(linear, [forest], self._training_rows, self._random)

    def sweep(self, trees: bool = True) -> None:
        self._model.update(self._response, trees)

    def draw(self) -> Draw:
        linear, own = self._model.linear, self._model.index
        other = linear.fitted + linear.coefficients[1] * np.where(self._treated, -1, 1)
        other += self._model.forests[0].predict(self._in_other_arm)
        return {"risks": np.where(self._treated, [own, other], [other, own])}


class PerArm(OutcomeModel):
    """A separate model for the treated and for the controls."""

    def _build(self, predictors: Predictors) -> None:
        features, terms, _ = self._columns(predictors)
        self._arms = [self._probit(features, terms) for _ in range(2)]
        self._arms[0].use_rows(self._treated)
        self._arms[1].use_rows(~self._treated)

    def sweep(self, trees: bool = True) -> None:
        for arm in self._arms:
            arm.update(self._response, trees)

    def draw(self) -> Draw:
        return {"risks": [arm.index for arm in self._arms]}


def update_monotone(
    risk: ProbitSampler,
    share: ProbitSampler,
    treated: Flags,
    events: Flags,
    random: Generator,
    trees: bool,
) -> None:
    """One Gibbs pass of the monotone model.

    A control has the event when two latent indicators are both 1, with chances Φ(h1) and Φ(h0). Its
    outcome says something about one indicator only if the other is 1, so each model learns from
    just those rows. Imputing the rest, as the paper does, has the same posterior but mixes slowly.
    """
    for model, other, observed in [(risk, share, treated), (share, risk, False)]:
        own, others = ndtr(model.index), ndtr(other.index)
        other_is_one = events | (random.random(len(own)) * (1 - others * own) < others * (1 - own))
        model.use_rows(other_is_one & ~treated | observed)
        model.update(events, trees)


def population_means(values: Floats, treated: Floats) -> Floats:
    """Means over all rows, the treated and the controls, given how far each row is treated."""
    total, share = values.sum(dtype=float), treated.sum(dtype=float)
    part = (values * treated).sum(dtype=float)
    return np.array([total / len(values), part / share, (total - part) / (len(values) - share)])


def linear_part(
    unshrunk: list[Floats],
    sds: list[float],
    terms: Floats,
    random: Generator,
    modifiers: Floats | None = None,
) -> LinearTerms:
    """An intercept, ``unshrunk`` columns with prior ``sds``, shrunk ``terms``, and ``modifiers``
    of the effect, which are shrunk harder."""
    modifiers = terms[:, :0] if modifiers is None else modifiers
    matrix = side_by_side(np.ones(len(terms)), *unshrunk, terms, modifiers)
    groups = [(terms.shape[1], SLOPE_SCALE), (modifiers.shape[1], EFFECT_SLOPE_SCALE)]
    return LinearTerms(matrix, [INTERCEPT_SD, *sds], groups, random)
