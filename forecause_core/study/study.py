"""A checked study: the rows used, and each column's role."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from forecause_core.study.audit import Arm, Audit, GroupCounts, RowsLeftOut
from forecause_core.study.sampling import Sampling, are_codes
from forecause_core.support.arrays import Flags, Floats, Indices
from forecause_core.support.errors import ForecauseError


@dataclass(frozen=True)
class Role:
    """The treatment or outcome column, in the user's words.

    ``active`` is the treated or event level and ``reference`` the other one. Both are None for a
    continuous outcome.
    """

    column: str
    active: str | None = None
    reference: str | None = None

    @property
    def name(self) -> str:
        """The active level: "smoker" for smoker = yes, but "arm = drug" where the level matters."""
        if self.active is None or self.active.casefold() in ("1", "yes", "true", "y"):
            return self.column
        return f"{self.column} = {self.active}"


@dataclass(frozen=True, eq=False)
class FollowUp:
    """How long each row was followed. The study's response says if that ended in the event.

    Attributes
    ----------
    column : the column of times
    times : (rows,) float64, none negative
    horizon : the time at which risks are given, unless another is asked for
    competing : (rows,) bool, where follow-up ended in an event that rules out the one studied
    competing_name : that event in the user's words; None if none was named
    """

    column: str
    times: Floats
    horizon: float
    competing: Flags
    competing_name: str | None = None

    def take(self, rows: Indices) -> "FollowUp":
        return replace(self, times=self.times[rows], competing=self.competing[rows])


@dataclass(frozen=True, eq=False)
class Study:
    """What every method starts from. Each array and frame has one entry per row used.

    Attributes
    ----------
    treated : (rows,) bool
    response : (rows,) float64, 0 or 1 unless the outcome is continuous
    covariates : the columns adjusted for, on the input's index; each is float64, category or
        datetime, and may have missing values
    others : the input's remaining columns, typed the same way or text, on the same index
    label : the column of ``others`` that names rows, if there is one
    audit : what was used and left out; for a study built directly, nothing was left out
    sampling : the weights, clusters and strata; by default, independent and unweighted rows
    within : (rows,) a code for each row's group, if the arms are compared within groups
    within_column : the column that those codes came from
    follow_up : for a time to an event
    levels : for an ordered outcome, its levels from lowest to highest; ``response`` holds their
        positions, and the outcome's role is as for a continuous one
    """

    treatment: Role
    outcome: Role
    treated: Flags
    response: Floats
    covariates: pd.DataFrame
    others: pd.DataFrame
    label: str | None = None
    audit: Audit = None  # type: ignore[assignment]
    sampling: Sampling = None  # type: ignore[assignment]
    within: Indices | None = None
    within_column: str | None = None
    follow_up: FollowUp | None = None
    levels: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        if self.sampling is None:
            object.__setattr__(self, "sampling", Sampling(self.rows))
        grouped = self.within is None or are_codes(self.within, self.rows, np.inf)
        if self.sampling.rows != self.rows or not grouped:
            raise ForecauseError(
                "The design does not fit the study's rows. To keep some rows, use `Study.take`."
            )
        if self.audit is None:
            groups, weights = None, self.sampling.row_weights
            if self.within is not None:
                groups = GroupCounts.of(self.within_column, self.within, self.treated, weights)
            arms = self._arm(self.treated), self._arm(~self.treated)
            audit = Audit.of(self.treated, arms, self.covariates, self.sampling, groups)
            object.__setattr__(self, "audit", audit)

    def _arm(self, rows: Flags) -> Arm:
        y, weights = self.response[rows], self.sampling.row_weights[rows]
        if self.levels:
            counts = np.bincount(y.astype(int), minlength=len(self.levels))
            return Arm(len(y), None, None, levels=tuple(counts.tolist()))
        if self.follow_up:
            events, competing = int(y.sum()), int(self.follow_up.competing[rows].sum())
            median = float(np.median(self.follow_up.times[rows])) if len(y) else None
            return Arm(len(y), events, None, len(y) - events - competing, competing, median)
        mean = float(np.average(y, weights=weights)) if weights.any() else None
        return Arm(len(y), None if self.continuous else int(y.sum()), mean)

    @property
    def rows(self) -> int:
        return len(self.treated)

    @property
    def continuous(self) -> bool:
        return self.outcome.active is None

    @property
    def has_design(self) -> bool:
        """Whether there are weights, clusters, strata or groups to compare within."""
        return not self.sampling.is_simple or self.within is not None

    @property
    def design_columns(self) -> list[str]:
        """The names of the columns that the design came from."""
        sampling = self.sampling
        names = sampling.weight_column, sampling.cluster_column, sampling.strata_column
        return [name for name in dict.fromkeys((*names, self.within_column)) if name is not None]

    def take(self, rows: Indices, reason: str) -> "Study":
        """The study of some rows, given as positions or as a mask: a domain of the same design.

        ``reason`` says why the rest are left out. It completes "Left out: 12 where ...".
        """
        kept = np.arange(self.rows)[rows]
        if not len(kept):
            raise ForecauseError("No rows are selected. Choose at least one.")
        part = replace(
            self,
            treated=self.treated[kept],
            response=self.response[kept],
            covariates=self.covariates.iloc[kept],
            others=self.others.iloc[kept],
            audit=None,  # type: ignore[arg-type]
            sampling=self.sampling.take(kept),
            within=None if self.within is None else self.within[kept],
            follow_up=self.follow_up and self.follow_up.take(kept),
        )
        dropped = self.rows - len(np.unique(kept))
        left_out = (RowsLeftOut(dropped, reason),) if dropped else ()
        audit = replace(
            self.audit,
            rows_used=part.rows,
            rows_left_out=self.audit.rows_left_out + left_out,
            treated=part.audit.treated,
            control=part.audit.control,
            covariates=part.audit.covariates,
            design=part.audit.design,
        )
        return replace(part, audit=audit)
