"""What went into a study and what did not. An audit holds counts and names, never a row."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from forecause_core.arrays import Flags, Floats
from forecause_core.data.columns import is_category, kind
from forecause_core.data.design import as_numbers


@dataclass(frozen=True)
class RowsLeftOut:
    count: int
    reason: str


@dataclass(frozen=True)
class ColumnFinding:
    """Why a column should not, or may not, be adjusted for.

    ``reason`` follows the column's name as a sentence. ``certain`` is False where the data cannot
    tell a leak from a confounder.
    """

    column: str
    reason: str
    certain: bool = True

    def __str__(self) -> str:
        return f'"{self.column}" {self.reason}.'


@dataclass(frozen=True)
class Arm:
    """``events`` is None for a continuous outcome; ``mean`` is the risk or the mean outcome.

    A subset of a study can have an arm with no rows. Its ``mean`` is None.
    """

    rows: int
    events: int | None
    mean: float | None


@dataclass(frozen=True)
class Covariate:
    """``difference`` is treated less control, in pooled standard deviations.

    For a category it is the largest difference of any level, named in ``level``. It is None where
    an arm has no values, or where neither arm varies.
    """

    column: str
    kind: str
    missing: int
    difference: float | None
    level: str | None = None


@dataclass(frozen=True)
class Audit:
    rows_read: int
    rows_used: int
    rows_left_out: tuple[RowsLeftOut, ...]
    columns_left_out: tuple[ColumnFinding, ...]
    treated: Arm
    control: Arm
    covariates: tuple[Covariate, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return {k: list(v) if isinstance(v, tuple) else v for k, v in asdict(self).items()}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Audit":
        return cls(
            fields["rows_read"],
            fields["rows_used"],
            tuple(RowsLeftOut(**entry) for entry in fields["rows_left_out"]),
            tuple(ColumnFinding(**entry) for entry in fields["columns_left_out"]),
            Arm(**fields["treated"]),
            Arm(**fields["control"]),
            tuple(Covariate(**entry) for entry in fields["covariates"]),
            tuple(fields["warnings"]),
        )

    @classmethod
    def of(
        cls, treated: Flags, response: Floats, covariates: pd.DataFrame, continuous: bool
    ) -> "Audit":
        """The audit of data from which nothing was left out."""
        arms = [
            Arm(len(y), None if continuous else int(y.sum()), float(y.mean()) if len(y) else None)
            for y in (response[treated], response[~treated])
        ]
        balance = tuple(_balance(str(name), column, treated) for name, column in covariates.items())
        return cls(len(treated), len(treated), (), (), arms[0], arms[1], balance, ())


def _balance(name: str, column: pd.Series, treated: Flags) -> Covariate:
    missing = column.isna().to_numpy()
    arms = [treated & ~missing, ~treated & ~missing]
    described = name, kind(column), int(missing.sum())
    if not all(arm.any() for arm in arms):
        return Covariate(*described, None)
    if is_category(column):
        codes, levels = column.cat.codes.to_numpy(), column.cat.categories
        means = np.array([np.bincount(codes[a], minlength=len(levels)) / a.sum() for a in arms])
        variances = means * (1 - means)
    else:
        values = as_numbers(column)
        parts = [values[arm] for arm in arms]
        means = np.array([[part.mean()] for part in parts])
        variances = np.array([[part.var()] for part in parts])
    with np.errstate(divide="ignore", invalid="ignore"):
        differences = (means[0] - means[1]) / np.sqrt(variances.mean(axis=0))
    # Of two levels, which mirror each other, report the later: Yes rather than No.
    j = 1 if len(differences) == 2 else int(np.argmax(np.nan_to_num(np.abs(differences))))
    difference = float(differences[j]) if np.isfinite(differences[j]) else None
    return Covariate(*described, difference, str(levels[j]) if is_category(column) else None)
