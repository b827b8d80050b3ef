"""How large a table may be. Each check runs before the memory that it guards is spent."""

from forecause_core.errors import ForecauseError

MAX_BYTES = 2_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_LEVELS = 5_000
# Rows times terms, where a category has a term for each level: 4 GB as float64.
MAX_ENCODED_CELLS = 500_000_000


def check_bytes(size: int, what: str = "The file") -> None:
    if size > MAX_BYTES:
        raise ForecauseError(
            f"{what} is larger than the limit of {MAX_BYTES / 1e6:,.0f} MB. "
            "Keep only the columns you need, or take a random sample of the rows."
        )


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ForecauseError(
            f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns you need."
        )
    if rows > MAX_ROWS:
        raise ForecauseError(
            f"The table has {rows:,} rows and the limit is {MAX_ROWS:,}. "
            "Take a random sample of the rows."
        )
    if rows * columns > MAX_CELLS:
        raise ForecauseError(
            f"The table has {rows:,} rows of {columns:,} columns and the limit is {MAX_CELLS:,} "
            "cells. Keep only the columns you need, or take a random sample of the rows."
        )


def check_levels(levels: dict[str, int], rows: int) -> None:
    """``levels`` counts each covariate's levels, with 1 for a number."""
    widest = max(levels, key=levels.__getitem__, default="")
    count = levels.get(widest, 0)
    remedy = "Group its levels, or leave the column out."
    if count > MAX_LEVELS:
        raise ForecauseError(
            f'"{widest}" has {count:,} levels and the limit is {MAX_LEVELS:,}. {remedy}'
        )
    if rows * sum(levels.values()) > MAX_ENCODED_CELLS:
        raise ForecauseError(
            f"With a term for each level, the covariates need {rows * sum(levels.values()):,} "
            f'cells and the limit is {MAX_ENCODED_CELLS:,}. "{widest}" has the most levels '
            f"({count:,}). {remedy}"
        )
