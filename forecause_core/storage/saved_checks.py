"""What must hold of a saved analysis. The solver's compiled loops check no bounds themselves."""

import json
import sys
from dataclasses import asdict
from typing import Annotated

import msgspec
import numpy as np

from forecause_core.fitting.settings import PROBIT_LIMIT
from forecause_core.outcomes.base import within
from forecause_core.posterior import Fit
from forecause_core.study.study import FollowUp, Study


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
    require(found.probits.ndim == 3 and found.probits.size, "its draws have the wrong shape")
    require(found.rows == len(found.index), "its draws do not match its rows")
    require(within(found.probits, -PROBIT_LIMIT, PROBIT_LIMIT), "a probit is out of range")
    if found.study:
        each, spare = divmod(found.draws, found.chains)
        require(each >= 4 and not spare, "its draws do not match its chains")
        _study(found.study)
    if fault := found.outcome.fault(found.study):
        raise ValueError(fault)


def _study(study: Study) -> None:
    for part in (study.treatment, study.outcome, study.audit):
        # By way of strict JSON, which has no NaN or infinity.
        msgspec.json.decode(json.dumps(asdict(part)), type=type(part))
    require(len(study.response) == len(study.covariates), "its columns differ in length")
    require(np.isfinite(study.response).all(), "an outcome is missing")
    if study.follow_up:
        _follow_up(study.follow_up, study)
    if study.levels is not None:
        _levels(msgspec.convert(study.levels, tuple[str, ...]), study)
    require(study.label is None or study.label in study.others, "its label column is missing")
    for frame in (study.covariates, study.others):
        require(frame.columns.is_unique, "two columns have one name")
    for name, column in study.covariates.items():
        usable = column.dtype == "category" or column.dtype.kind == "M"
        usable = usable or (column.dtype.kind == "f" and not np.isinf(column).any())
        require(usable, f'the covariate "{name}" is not a number, a category or a date')


def _follow_up(follow_up: FollowUp, study: Study) -> None:
    about = follow_up.column, follow_up.horizon, follow_up.competing_name
    msgspec.convert(about, tuple[str, float, str | None])
    times, competing = follow_up.times, follow_up.competing
    require(len(times) == len(competing) == study.rows, "its times do not match its rows")
    require(within(times, 0, sys.float_info.max), "a follow-up time is missing or negative")
    # Some of a study's rows keep its horizon, though none of them may have been followed so long.
    last = sys.float_info.max if study.audit.rows_left_out else times.max()
    require(0 < follow_up.horizon <= last, "its horizon is outside its follow-up")
    flagged = not study.continuous and np.isin(study.response, (0, 1)).all()
    require(flagged, "its follow-up has no flag for the event")
    require(not study.response[competing].any(), "a row has both the event and a competing one")
    require(follow_up.competing_name or not competing.any(), "its competing event has no name")


def _levels(levels: tuple[str, ...], study: Study) -> None:
    require(study.continuous and len(set(levels)) == len(levels) > 1, "its levels are not a scale")
    require(np.isin(study.response, range(len(levels))).all(), "an outcome is at no level")
    for arm in (study.audit.treated, study.audit.control):
        require(len(arm.levels or ()) == len(levels), "its audit does not match its levels")
