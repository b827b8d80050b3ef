import numpy as np
import pandas as pd
import pytest

from forecause_core.storage.studies import study_from_bytes, study_to_bytes
from forecause_core.study.setup import prepare_study
from forecause_core.support.errors import ForecauseError

ROWS = 60
INDEXES = {
    "range": pd.RangeIndex(5, 5 + 2 * ROWS, 2, name="row"),
    "repeats": pd.Index([3, 1, 1] * 20),
    "text": pd.Index([f"firm {i}" for i in range(ROWS)], name="x"),
    "dates": pd.DatetimeIndex(list(pd.date_range("2020", periods=ROWS, tz="Europe/Paris"))),
    "two levels": pd.MultiIndex.from_product([range(20), list("abc")], names=[None, 7]),
}


def study(index, covariates=None, gap=False):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "t": [0, 1] * 29 + [0, None if gap else 1],
            "y": random.normal(size=ROWS),
            "x": np.where(random.random(ROWS) < 0.2, np.nan, random.random(ROWS)),
            "group": random.choice(["b", "a", "None", ""], ROWS),
            "when": pd.to_datetime(random.integers(0, 10**9, ROWS), unit="s"),
            "who": [f"=1+{i}" for i in range(ROWS)],
            "same": 1,
        }
    )
    return prepare_study(frame.set_axis(index), "t", "y", covariates, label="who")


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize(("covariates", "gap"), [(None, False), ([], True)])
def test_round_trip(index, covariates, gap):
    before = study(INDEXES[index], covariates, gap)
    blob = study_to_bytes(before)
    after = study_from_bytes(blob)
    for name in ("treatment", "outcome", "label", "audit"):
        assert getattr(after, name) == getattr(before, name)
    for name in ("treated", "response"):
        np.testing.assert_array_equal(getattr(after, name), getattr(before, name), strict=True)
    for name in ("covariates", "others"):
        pd.testing.assert_frame_equal(
            getattr(after, name), getattr(before, name), check_exact=True, check_column_type=False
        )
    assert study_to_bytes(study(INDEXES[index], covariates, gap)) == blob


def test_damaged_bytes_are_refused():
    blob = bytearray(study_to_bytes(study(INDEXES["range"])))
    blob[len(blob) // 2] ^= 1
    for damaged in (bytes(blob), b"", b"text"):
        with pytest.raises(ForecauseError, match="saved study cannot be read"):
            study_from_bytes(damaged)
