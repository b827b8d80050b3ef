"""Covariates as a complete numeric matrix, with no row dropped."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from forecause_core.reading.columns import is_category
from forecause_core.support.arrays import Floats

# The audit's quick regressions pass over categories with more levels than this.
_MOST_LEVELS = 60


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """``matrix`` is (rows, terms); term ``j``, called ``names[j]``, comes from ``sources[j]``."""

    matrix: Floats
    names: tuple[str, ...]
    sources: tuple[str, ...]


def model_matrix(covariates: pd.DataFrame, *, every_level: bool = False) -> ModelMatrix:
    """Encode covariates without an intercept, leaving out terms that do not vary.

    A missing number becomes the column's median beside a 0/1 flag; a missing level is a level.
    A category's commonest level is the reference, unless ``every_level`` asks for all of three or
    more levels, as trees need.
    """
    terms = [
        (name, str(source), values)
        for source, column in covariates.items()
        for name, values in _terms(str(source), column, every_level)
        if values.min() < values.max()
    ]
    matrix = np.empty((len(covariates), len(terms)), order="F")
    for j, (_, _, values) in enumerate(terms):
        matrix[:, j] = values
    return ModelMatrix(matrix, tuple(t[0] for t in terms), tuple(t[1] for t in terms))


def standardised(matrix: Floats) -> Floats:
    """Each column with mean 0 and SD 1, or all 0 if it does not vary."""
    centred = matrix - matrix.mean(axis=0)
    spread = centred.std(axis=0)
    return centred / np.where(spread > 0, spread, np.inf)


def standardised_terms(covariates: pd.DataFrame) -> ModelMatrix:
    """The standardised model matrix, without categories of many levels."""
    wide = [
        name
        for name, column in covariates.items()
        if is_category(column) and len(column.cat.categories) > _MOST_LEVELS
    ]
    terms = model_matrix(covariates.drop(columns=wide))
    return ModelMatrix(standardised(terms.matrix), terms.names, terms.sources)


def leading_terms(covariates: pd.DataFrame, target: Floats) -> ModelMatrix:
    """The `standardised_terms` nearest to ``target``: at most 100, and one for each ten rows."""
    terms = standardised_terms(covariates)
    kept = np.argsort(-abs(terms.matrix.T @ target))[: min(100, len(target) // 10)]
    names, sources = (tuple(each[j] for j in kept) for each in (terms.names, terms.sources))
    return ModelMatrix(terms.matrix[:, kept], names, sources)


def as_numbers(column: pd.Series) -> Floats:
    """A numeric or datetime column as float64, with dates in days since 1970."""
    if pd.api.types.is_datetime64_any_dtype(column):
        column = (column - pd.Timestamp(0, tz=column.dt.tz)) / pd.Timedelta(days=1)
    return column.to_numpy(dtype=float, na_value=np.nan)


def _terms(name: str, column: pd.Series, every_level: bool) -> Iterator[tuple[str, Floats]]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        # Commonest first, then first seen: the encoding does not depend on how levels are spelled.
        codes, levels = pd.factorize(column, use_na_sentinel=False)
        order = np.argsort(-np.bincount(codes), kind="stable")
        for code in order if every_level and len(order) > 2 else order[1:]:
            level = levels[code]
            yield f"{name} is missing" if pd.isna(level) else f"{name} = {level}", codes == code
        return
    values = as_numbers(column)
    missing = ~np.isfinite(values)
    if not missing.all():
        yield name, np.where(missing, np.median(values[~missing]), values)
        yield f"{name} is missing", missing
