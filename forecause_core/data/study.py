"""A checked study: the rows used, and each column's role."""

from dataclasses import dataclass

import pandas as pd

from forecause_core.arrays import Flags, Floats
from forecause_core.data.audit import Audit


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
    """

    treatment: Role
    outcome: Role
    treated: Flags
    response: Floats
    covariates: pd.DataFrame
    others: pd.DataFrame
    label: str | None = None
    audit: Audit = None  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.audit is None:
            audit = Audit.of(self.treated, self.response, self.covariates, self.continuous)
            object.__setattr__(self, "audit", audit)

    @property
    def rows(self) -> int:
        return len(self.treated)

    @property
    def continuous(self) -> bool:
        return self.outcome.active is None
