"""The models of the reduced form. Each can ``sweep`` once and ``draw`` its current probits."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from forecause_core.arrays import Flags, Floats
from forecause_core.fitting.features import linear_features, smooth_terms, tree_features
from forecause_core.fitting.forest import Forest, Trees
from forecause_core.fitting.linear import Linear
from forecause_core.fitting.probit import Probit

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

_WARM_UP = 30
_MOST_EFFECT_SLOPES = 30


class Model(ABC):
    @abstractmethod
    def update(self, trees: bool) -> None:
        """One Gibbs pass, over the trees too or over the rest alone."""

    @abstractmethod
    def draw(self) -> list[Floats]:
        """The probit of e, or the probits of p1 and p0, at each row."""

    def sweep(self) -> None:
        # The latent normals are what holds an average back, and a pass without trees is cheap.
        self.update(trees=False)
        self.update(trees=True)

    def warm_up(self) -> None:
        """Let the linear terms take the slopes before any tree is grown to imitate them."""
        for _ in range(_WARM_UP):
            self.update(trees=False)


class Propensity(Model):
    def __init__(
        self, covariates: Floats, treated: Flags, seen: Flags, trees: Trees, random: Generator
    ) -> None:
        self._treated = treated
        terms, _ = smooth_terms(covariates, treated, [], seen)
        forest = trees.forest(tree_features(covariates), FOREST_SD, random)
        self._model = Probit(linear_part([], [], terms, random), [forest], seen, random)
        self.warm_up()

    def update(self, trees: bool) -> None:
        self._model.update(self._treated, trees)

    def sweep(self) -> None:
        self.update(trees=True)

    def draw(self) -> list[Floats]:
        return [self._model.index]


class Outcome(Model):
    """What the outcome models share. Each sees the estimated propensity as one more covariate."""

    def __init__(
        self,
        covariates: Floats,
        treated: Flags,
        events: Flags,
        propensity: Floats,
        seen: Flags,
        trees: Trees,
        random: Generator,
    ) -> None:
        self._treated, self._events, self._propensity = treated, events, propensity
        self._seen, self._trees, self._random = seen, trees, random
        terms, score = smooth_terms(covariates, events, [treated], seen)
        self._selection = [x - x.mean() for x in (propensity, ndtri(propensity))]
        self._build(outcome_features(covariates, propensity), terms, score)
        self.warm_up()

    @abstractmethod
    def _build(self, features: Floats, terms: Floats, score: Floats) -> None:
        """Make the model from the trees' columns, the linear ones and a rough risk score."""

    def _plain(self, features: Floats, terms: Floats) -> Probit:
        linear = linear_part(self._selection, PROPENSITY_SDS, terms, self._random)
        return Probit(linear, [self._forest(features)], self._seen, self._random)

    def _forest(self, features: Floats) -> Forest:
        return self._trees.forest(features, FOREST_SD, self._random)


class CausalForest(Outcome):
    """index = mu(x) + tau(x) (treated - propensity), with no sign imposed on tau.

    Centring the treatment on its propensity leaves mu and tau nearly uncorrelated, so shrinking mu
    does not leak into the effect, and the chain moves quickly.
    """

    def _build(self, features: Floats, terms: Floats, score: Floats) -> None:
        basis = self._treated - self._propensity
        few = terms if terms.shape[1] <= _MOST_EFFECT_SLOPES else terms[:, :0]
        self._modifiers = linear_features(np.column_stack([self._selection[1], score, few]))
        linear = linear_part(
            [basis, *self._selection],
            [EFFECT_SD, *PROPENSITY_SDS],
            terms,
            self._random,
            self._modifiers * basis[:, None],
        )
        self._effect = self._trees.forest(
            features, EFFECT_FOREST_SD, self._random, basis, minor=True, alpha=0.5
        )
        self._model = Probit(
            linear, [self._forest(features), self._effect], self._seen, self._random
        )

    def update(self, trees: bool) -> None:
        self._model.update(self._events, trees)

    def draw(self) -> list[Floats]:
        coefficients = self._model.linear.coefficients
        slopes = self._modifiers @ coefficients[-self._modifiers.shape[1] :]
        effect = coefficients[1] + slopes + self._effect.predict()
        control = self._model.index - effect * self._treated
        return [control + effect, control]


class Monotone(Outcome):
    """The paper's model: p1 = Φ(h1) and p0 = Φ(h0) Φ(h1), so treatment can only raise the risk."""

    def _build(self, features: Floats, terms: Floats, score: Floats) -> None:
        self._risk = self._plain(features, terms)
        free, sds = [score, self._selection[1]], [SCORE_SD, PROPENSITY_SDS[1]]
        linear = linear_part(free, sds, terms[:, :0], self._random, terms)
        forest = self._trees.forest(features, SHARE_FOREST_SD, self._random, minor=True)
        self._share = Probit(linear, [forest], self._seen, self._random)

    def update(self, trees: bool) -> None:
        update_monotone(self._risk, self._share, self._treated, self._events, self._random, trees)

    def draw(self) -> list[Floats]:
        risk = self._risk.index
        return [risk, np.minimum(ndtri(ndtr(risk) * ndtr(self._share.index)), risk)]


class SingleForest(Outcome):
    """One forest that may split on the treatment like any other column."""

    def _build(self, features: Floats, terms: Floats, score: Floats) -> None:
        self._swapped = np.column_stack([features, ~self._treated])
        free = [self._treated - self._propensity, *self._selection]
        linear = linear_part(free, [EFFECT_SD, *PROPENSITY_SDS], terms, self._random)
        forest = self._forest(np.column_stack([features, self._treated]))
        self._model = Probit(linear, [forest], self._seen, self._random)

    def update(self, trees: bool) -> None:
        self._model.update(self._events, trees)

    def draw(self) -> list[Floats]:
        linear, own = self._model.linear, self._model.index
        other = linear.fitted + linear.coefficients[1] * np.where(self._treated, -1, 1)
        other += self._model.forests[0].predict(self._swapped)
        return [np.where(self._treated, own, other), np.where(self._treated, other, own)]


class PerArm(Outcome):
    """A separate model for the treated and for the controls."""

    def _build(self, features: Floats, terms: Floats, score: Floats) -> None:
        self._arms = [self._plain(features, terms) for _ in range(2)]
        self._arms[0].use_rows(self._treated)
        self._arms[1].use_rows(~self._treated)

    def update(self, trees: bool) -> None:
        for arm in self._arms:
            arm.update(self._events, trees)

    def draw(self) -> list[Floats]:
        return [arm.index for arm in self._arms]


def update_monotone(
    risk: Probit, share: Probit, treated: Flags, events: Flags, random: Generator, trees: bool
) -> None:
    """One Gibbs pass of the monotone model.

    A control has the event when it passes two latent gates, with chances Φ(h1) and Φ(h0). Its
    outcome says something about one gate only if it passed the other, so each model learns from
    just those rows. Imputing the rest, as the paper does, has the same posterior but anchors the
    chain to where it already is.
    """
    for model, other, direct in [(risk, share, treated), (share, risk, False)]:
        own, gate = ndtr(model.index), ndtr(other.index)
        passed = events | (random.random(len(own)) * (1 - gate * own) < gate * (1 - own))
        model.use_rows(passed & ~treated | direct)
        model.update(events, trees)


def outcome_features(covariates: Floats, propensity: Floats) -> Floats:
    # Without covariates the estimated propensity is one number, give or take rounding.
    columns = np.column_stack([covariates, propensity]) if covariates.size else covariates
    return tree_features(columns)


def linear_part(
    free: list[Floats],
    sds: list[float],
    terms: Floats,
    random: Generator,
    modifiers: Floats | None = None,
) -> Linear:
    """An intercept, ``free`` columns with prior ``sds``, shrunk ``terms``, and ``modifiers`` of the
    effect, which are shrunk harder."""
    modifiers = terms[:, :0] if modifiers is None else modifiers
    matrix = np.column_stack([np.ones(len(terms)), *free, terms, modifiers])
    groups = [(terms.shape[1], SLOPE_SCALE), (modifiers.shape[1], EFFECT_SLOPE_SCALE)]
    return Linear(matrix, [INTERCEPT_SD, *sds], groups, random)
