"""Results kept for reuse, within a bound, among threads."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")
_MOST = 96
_LOCK = threading.Lock()


class Memo:
    """Drops the least recently used result, so that no run of requests can fill the memory."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with _LOCK:
            if key in self._kept:
                self._kept.move_to_end(key)
                return self._kept[key]
        value = make()
        with _LOCK:
            self._kept[key] = value
            if len(self._kept) > _MOST:
                self._kept.popitem(last=False)
        return value
