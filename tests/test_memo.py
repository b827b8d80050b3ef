import gc
import pickle
import weakref
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from forecause_core.support import memo

MB = 2**20


@dataclass
class Result:
    parts: object


HOLDERS = {
    "array": lambda array: array,
    "tuple": lambda array: ("name", [array]),
    "record": Result,
    "dict": lambda array: Result({"name": array}),
    "frame": lambda array: Result((pd.DataFrame({"name": array}, copy=False), array[:0])),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("size", [8 * MB, 100 * MB, 200 * MB])
def test_what_stays_alive_is_bounded_by_its_bytes(holder, size):
    kept, alive = memo.Memo(), []
    for key in range(1 + 600 * MB // size):
        array = np.empty(size, np.uint8)  # Never written to, so it takes no real memory.
        alive.append(weakref.ref(array))
        kept.get(key, lambda array=array: HOLDERS[holder](array))
    del array
    gc.collect()
    assert 128 * MB <= size * sum(each() is not None for each in alive) <= 256 * MB


def test_a_result_larger_than_the_bound_is_kept_alone():
    kept, large = memo.Memo(), np.empty(300 * MB, np.uint8)
    kept.get("small", lambda: "first")
    assert kept.get("large", lambda: large) is kept.get("large", lambda: None)
    assert kept.get("small", lambda: "second") == "second"


def test_the_least_recently_used_goes_first_and_a_copy_starts_empty():
    kept = memo.Memo()
    for key in range(1000):
        kept.get(key, lambda: "first")
        assert kept.get(0, lambda: "again") == "first"
    assert kept.get(1, lambda: "again") == "again"
    assert pickle.loads(pickle.dumps(kept)).get(0, lambda: "copy") == "copy"
