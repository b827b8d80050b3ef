"""What must hold of a saved analysis. The solver's compiled loops check no bounds themselves."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import msgspec
import numpy as np

from forecause_core.data.study import Study
from forecause_core.fitting.continuous import ContinuousFit
from forecause_core.fitting.draws import Fit
from forecause_core.fitting.settings import PROBIT_LIMIT

_MOST_COMPONENTS = 100
# On a two-part fit's log scale. Beyond this a mean would overflow.
_LARGEST_LOG = 100


class Description(msgspec.Struct):
    """The fields of analysis.json that ``Settings`` and the arrays' checks do not cover."""

    version: Annotated[int, msgspec.Meta(ge=1)]
    arrays: dict[str, list[int]]
    sweeps: Annotated[int, msgspec.Meta(ge=0)]
    origin: Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
    source: str
    truth: str | None
    choices: dict[str, str]


def description(about: object) -> None:
    msgspec.convert(about, Description)


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def fit(found: Fit) -> None:
    shape, continuous = found.probits.shape, isinstance(found, ContinuousFit)
    layers = (1, 3) if continuous else (3,)
    require(len(shape) == 3 and shape[0] in layers and min(shape), "its draws have the wrong shape")
    require(found.rows == len(found.index), "its draws do not match its rows")
    require(_within(found.probits, -PROBIT_LIMIT, PROBIT_LIMIT), "a probit is out of range")
    if found.study:
        each, spare = divmod(found.draws, found.chains)
        require(each >= 4 and not spare, "its draws do not match its chains")
        _study(found.study)
    if isinstance(found, ContinuousFit):
        _continuous(found)


def _study(study: Study) -> None:
    for part in (study.treatment, study.outcome, study.audit):
        # By way of strict JSON, which has no NaN or infinity.
        msgspec.json.decode(json.dumps(asdict(part)), type=type(part))
    require(len(study.response) == len(study.covariates), "its columns differ in length")
    require(np.isfinite(study.response).all(), "an outcome is missing")
    require(study.continuous or np.isin(study.response, (0, 1)).all(), "an outcome is not 0 or 1")
    require(study.label is None or study.label in study.others, "its label column is missing")
    for frame in (study.covariates, study.others):
        require(frame.columns.is_unique, "two columns have one name")
    for name, column in study.covariates.items():
        usable = column.dtype == "category" or column.dtype.kind == "M"
        usable = usable or (column.dtype.kind == "f" and not np.isinf(column).any())
        require(usable, f'the covariate "{name}" is not a number, a category or a date')


def _continuous(found: ContinuousFit) -> None:
    components = found.packed.shape[1] // 2
    require(
        found.locations.shape == (2, found.rows, found.draws)
        and found.packed.shape == (2, 1 + 2 * components, found.draws)
        and found.corrections.shape == (2, 2, found.draws)
        and 1 <= components <= _MOST_COMPONENTS,
        "its outcome's draws have the wrong shape",
    )
    most = _LARGEST_LOG if found.two_part else float(np.finfo(np.float32).max)
    weights = found.packed[:, 1 : 1 + components]
    require(
        _within(found.locations, -most, most)
        and _within(found.packed, -most, most)
        and _within(weights, 0, 1)
        and np.isfinite(found.corrections).all()
        and min(found.packed[:, 0].min(), weights.sum(axis=1).min(), found.corrections.min()) > 0,
        "its outcome's draws are out of range",
    )
    require(np.ptp(found.require_study().treated.astype(int)), "it has only one arm")


def _within(array: np.ndarray, low: float, high: float) -> bool:
    """False if any value is NaN."""
    return bool(array.min() >= low and array.max() <= high)
