import gzip
import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from forecause_core.reading import formats, limits
from forecause_core.reading.tables import read_table
from forecause_core.study.setup import prepare_study
from forecause_core.support.errors import ForecauseError

FRAME = pd.DataFrame({"t": [0, 1] * 150, "y": [0, 0, 1] * 100, "g": np.arange(300) % 37})


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def test_a_million_rows_of_fifty_columns_are_within_the_limits():
    limits.check_bytes(1_000_000 * 50 * 25)
    limits.check_shape(1_000_000, 50)
    limits.check_levels({f"x{j}": 8 for j in range(50)}, 1_000_000)
    with pytest.raises(ForecauseError, match='"site" has the most levels'):
        limits.check_levels({"age": 1, "site": 900}, 1_000_000)


@pytest.mark.parametrize("write", [FRAME.to_csv, FRAME.to_parquet, FRAME.to_excel, FRAME.to_stata])
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("MAX_ROWS", 299, "300 rows and the limit is 299"),
        ("MAX_COLUMNS", 2, "columns and the limit is 2"),
        ("MAX_CELLS", 800, "cells and the limit is 800"),
        ("MAX_BYTES", 1000, "larger than the limit"),
    ],
)
def test_every_format_is_refused_past_a_limit(monkeypatch, write, limit, value, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(ForecauseError, match=message):
        read_table(written(write))


def test_unpacking_stops_at_the_limit_without_holding_the_data(monkeypatch):
    monkeypatch.setattr(formats, "_HELD_BYTES", 1000)
    assert len(read_table(gzip.compress(written(FRAME.to_csv))).frame) == 300
    monkeypatch.setattr(limits, "MAX_BYTES", 20_000_000)
    packed = gzip.compress(b"0,1\n" * 250_000) * 40
    tracemalloc.start()
    with pytest.raises(
        ForecauseError, match="Unpacked, the file is larger than the limit of 20 MB"
    ):
        read_table(packed)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000


def test_too_many_levels(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 36)
    with pytest.raises(ForecauseError, match='"g" has 37 levels and the limit is 36'):
        prepare_study(FRAME, "t", "y", categories=["g"], not_design=["g"])
