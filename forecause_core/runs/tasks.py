"""A slow computation on a study, known by what goes into it, and done at most once."""

import hashlib
import json
import logging
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from forecause_core.fitting.settings import MODEL_VERSION
from forecause_core.storage import cache
from forecause_core.storage.home import StorageError
from forecause_core.storage.provenance import versions
from forecause_core.study.study import Study
from forecause_core.support.progress import Listener, ignore

SHELF = "fits"


@dataclass(frozen=True, eq=False)
class Task:
    """``function``, named as "module:name", takes (study, options, listener) and returns arrays.

    ``options`` must be JSON. ``columns`` names any of ``study.others`` that the function reads.
    ``implied`` holds more keywords for it, which follow from the rest and so are not in the key.
    """

    function: str
    study: Study
    options: dict[str, Any]
    columns: tuple[str, ...] = ()
    implied: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        recipe = [self.function, self.options, MODEL_VERSION, version("stochtree")]
        if self.options.get("engine") == "bartz":
            recipe.append(versions().get("bartz"))  # A saved fit can name it where it is absent.
        if self.implied.get("model") == "ordered":
            recipe.append("ordered")  # The same settings once gave a number another model.
        # Options can name a column, and the same values can be read as yes/no or as amounts.
        roles = [list(map(str, self.study.covariates)), self.columns, self.study.continuous]
        text = json.dumps([*recipe, roles, data_hash(self.study, self.columns)], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()

    def cached(self) -> cache.Arrays | None:
        try:
            return cache.load(SHELF, self.key)
        except StorageError:  # The result can still be computed, and `keep` reports the cause.
            return None

    def compute(self, listener: Listener = ignore, **more: Any) -> cache.Arrays:
        function = resolve_name(self.function)
        return function(self.study, self.options, listener, **self.implied, **more)

    def keep(self, arrays: cache.Arrays) -> bool:
        """Whether the cache took ``arrays``. A refusal must not cost the caller a finished fit."""
        try:
            cache.store(SHELF, self.key, arrays)
        except StorageError as error:
            logging.warning("This result is complete, but was not cached. %s", error)
            return False
        return True

    def result(self, listener: Listener = ignore, **more: Any) -> cache.Arrays:
        """From the cache, or computed in this process and then cached."""
        arrays = self.cached()
        if arrays is None:
            arrays = self.compute(listener, **more)
            self.keep(arrays)
        return arrays


def data_hash(study: Study, columns: tuple[str, ...] = ()) -> str:
    """SHA-256 of the values used, in order: not of unused columns, the index or a horizon."""
    digest = hashlib.sha256(study.treated.tobytes() + study.response.tobytes())
    for frame in (study.covariates, study.others[list(columns)]):
        for _, column in frame.items():
            digest.update(column.dtype.name.encode())
            digest.update(pd.util.hash_pandas_object(column, index=False).to_numpy().tobytes())
    if study.has_design:
        sampling = study.sampling
        design = sampling.weights, sampling.units, sampling.unit_strata, study.within
        digest.update(f"{sampling.design_units} {[part is None for part in design]}".encode())
        for part in design:
            digest.update(b"" if part is None else part.astype("<f8").tobytes())
    if follow_up := study.follow_up:
        digest.update(b"times" + follow_up.times.astype("<f8").tobytes())
        digest.update(follow_up.competing.tobytes())
    if study.levels:
        digest.update(f"{len(study.levels)} levels".encode())
    return digest.hexdigest()
