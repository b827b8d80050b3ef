"""A linear part with a normal intercept for each cluster, which is averaged out of each draw.

Without the intercepts, trees recognise a cluster by any covariate that is constant within it, and
take its rows for so many independent observations.
"""

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr, ndtri

from forecause_core.fitting.features import side_by_side
from forecause_core.fitting.groups import Groups
from forecause_core.fitting.linear import LinearTerms
from forecause_core.numerics.gram import gram
from forecause_core.support.arrays import Flags, Floats

# The intercepts' SD has a half-normal(1) prior, cut off here.
_LARGEST_SD = 12.0
_MOST_MEANS = 10
# A column of cluster means is left out if the model's own columns leave less variance than this.
_NEGLIGIBLE_VARIANCE = 1e-4


def between_cluster_terms(
    clusters: Groups, candidates: Floats, explained_by: Floats, rows: Flags
) -> Floats:
    """Cluster means of ``candidates``, less their regression on ``explained_by`` among ``rows``.

    Beside cluster intercepts, a slope is estimated mostly from differences within clusters. That
    would adjust for all that a cluster's rows share, part of the hidden confounder included. These
    columns take up the gap between the slopes within and between clusters, so that the model's own
    slopes are the marginal ones. Only the few that vary most are kept.
    """
    means = clusters.means(candidates)
    own = explained_by[rows]
    cross_products = clusters.sums(own, rows).T @ means
    slopes = np.linalg.solve(gram(own) + 1e-3 * np.eye(own.shape[1]), cross_products)
    terms = means.astype(np.float32)[clusters.codes] - explained_by @ slopes.astype(np.float32)
    variances = terms[rows].var(axis=0)
    largest = np.argsort(-variances, kind="stable")[:_MOST_MEANS]
    return terms[:, largest[variances[largest] > _NEGLIGIBLE_VARIANCE]]


def log_likelihood_ratio(
    clusters: Groups, covariates: Floats, given: Floats, treated: Flags, rows: Flags
) -> Floats:
    """What each row's ``covariates`` add to its log odds of treatment, beyond those ``given``.

    This is linear discriminant analysis, which cannot separate the arms however few the clusters
    are. The gap between the arms is shrunk by its cluster-robust variance, as James and Stein's is.
    """
    known, both = side_by_side(np.ones(len(rows)), given), side_by_side(treated, covariates)
    one_cluster = np.diag([0, *[rows.sum() / clusters.count] * given.shape[1]])
    slopes = np.linalg.solve(gram(known, rows) + one_cluster, known[rows].T @ both[rows])
    residuals = both - known @ slopes
    arm, values = residuals[:, 0], residuals[:, 1:]
    shares = rows * arm / max(rows @ arm**2, 1e-9)
    gap = shares @ values
    errors = values - np.outer(arm, gap)
    precision = np.linalg.inv(gram(errors, rows) / rows.sum() + 0.01 * np.eye(len(gap)))
    noise = np.sum(precision * gram(clusters.sums(errors * shares[:, None])))
    gap *= max(1 - noise / max(gap @ precision @ gap, 1e-12), 0)
    from_midpoint = values + np.outer(treated - arm - 0.5, gap)
    return np.clip(from_midpoint @ (precision @ gap), -15, 15)


class ClusteredTerms(LinearTerms):
    """The columns at ``between`` come from ``between_cluster_terms``, and are averaged out too.

    The intercepts' SD and the coefficients are drawn with the intercepts integrated out. Otherwise
    a column that is constant within large clusters would hardly move.
    """

    def __init__(
        self,
        matrix: Floats,
        prior_sds: list[float],
        groups: list[tuple[int, float]],
        random: Generator,
        clusters: Groups,
        between: slice,
    ) -> None:
        super().__init__(matrix, prior_sds, groups, random)
        self._clusters, self._between = clusters, between
        self.intercepts, self.sd = np.zeros(clusters.count), 0.5
        self._counts, self._column_sums = clusters.sizes, clusters.sums(self.matrix)
        self._tabulate_by_size()

    def use_rows(self, used: Flags) -> None:
        before = np.ones_like(used) if self._used is None else self._used
        for sign, rows in [(1, used & ~before), (-1, before & ~used)]:
            self._column_sums += sign * self._clusters.sums(self.matrix[rows], rows)
        self._counts = self._clusters.sums(used)
        self._tabulate_by_size()
        super().use_rows(used)

    def update(self, residual: Floats, noise: float = 1.0, overrelaxation: float = 0.0) -> None:
        at_rows = self.intercepts[self._clusters.codes]
        residual += at_rows
        self.fitted = self.fitted - at_rows
        totals, coefficients = self._clusters.sums(self._in_use(residual)), self.coefficients
        mean, sd = self._conditional(totals, noise)
        # Standardised, the intercepts are independent of the rest, so they too can be overrelaxed.
        scores = -overrelaxation * (self.intercepts - mean) / sd
        scores += (1 - overrelaxation**2) ** 0.5 * self._random.standard_normal(len(scores))
        self._update_sd(totals, noise)
        super().update(residual, noise, overrelaxation)
        totals -= self._column_sums @ (self.coefficients - coefficients)
        mean, sd = self._conditional(totals, noise)
        self.intercepts = mean + sd * scores
        at_rows = self.intercepts[self._clusters.codes]
        residual -= at_rows
        self.fitted += at_rows

    def shift_with_latents(self, latents: Floats, events: Flags) -> Floats:
        """In a probit, move each intercept and its rows' latents together. Returns each row's move.

        The move is limited only by the latents keeping their signs. That frees the intercept of a
        cluster whose rows all agree, which its latents would otherwise hold in place.
        """
        codes, used = self._clusters.codes, slice(None) if self._used is None else self._used
        room = np.full(2 * self._clusters.count, np.inf)
        np.minimum.at(room, (2 * codes + events)[used], np.abs(latents[used]))
        up, down = room.reshape(-1, 2).T
        low, high = (self.intercepts - down) / self.sd, (self.intercepts + up) / self.sd
        below = ndtr(low)
        scores = ndtri(below + self._random.random(len(low)) * (ndtr(high) - below))
        moves = self.sd * scores.clip(-9, 9).clip(low, high) - self.intercepts
        self.intercepts = self.intercepts + moves
        self.fitted = self.fitted + moves[codes]
        return moves[codes]

    def cluster_effects(self) -> tuple[Floats, float]:
        coefficients = self.coefficients[self._between].astype(np.float32)
        between = self.matrix[:, self._between] @ coefficients
        variance = self.sd**2 + float(
            np.var(between if self._used is None else between[self._used])
        )
        return self.intercepts[self._clusters.codes] + between, variance

    def _information(self, residual: Floats, noise: float) -> tuple[Floats, Floats]:
        shrinkage = self.sd**2 / (noise + self._sizes * self.sd**2)
        absorbed = self._clusters.sums(self._in_use(residual)) * shrinkage[self._size_codes]
        own, gradient = super()._information(residual - absorbed[self._clusters.codes], noise)
        return own - np.tensordot(shrinkage / noise, self._grams, 1), gradient

    def _conditional(self, totals: Floats, noise: float) -> tuple[Floats, Floats]:
        """Each intercept's mean and SD, given its rows' total residual without it."""
        variances = 1 / (self._counts / noise + self.sd**-2)
        return variances * totals / noise, np.sqrt(variances)

    def _update_sd(self, totals: Floats, noise: float) -> None:
        """By slice sampling (Neal, 2003), shrinking from the prior's whole range."""
        squares = np.bincount(self._size_codes, totals * totals) / noise

        def log_density(sd: float) -> float:
            variances = noise + self._sizes * sd**2
            fit = sd**2 * (squares @ (1 / variances)) - self._clusters_of_size @ np.log(variances)
            return float(fit - sd**2) / 2

        level = log_density(self.sd) - self._random.standard_exponential()
        low, high = 0.0, _LARGEST_SD
        while log_density(sd := self._random.uniform(low, high)) < level:
            low, high = (sd, high) if sd < self.sd else (low, sd)
        self.sd = sd

    def _tabulate_by_size(self) -> None:
        """Clusters with equally many rows in use are shrunk alike, so each update adds up sizes."""
        self._sizes, self._size_codes, self._clusters_of_size = np.unique(
            self._counts, return_inverse=True, return_counts=True
        )
        members = np.split(np.argsort(self._size_codes), np.cumsum(self._clusters_of_size)[:-1])
        self._grams = np.array([gram(self._column_sums[own]) for own in members])
