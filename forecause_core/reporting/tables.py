"""Results as tables of text, for reading rather than computing."""

from collections.abc import Iterable, Sequence

import pandas as pd

from forecause_core.estimate import Estimate
from forecause_core.reporting import tilting, words
from forecause_core.sensitivity.benchmarks import Benchmark
from forecause_core.sensitivity.effects import MEASURES, Effects
from forecause_core.sensitivity.groups import MEAN_MEASURES
from forecause_core.sensitivity.tilting import Tilted
from forecause_core.sensitivity.tilting_benchmarks import SelectionBenchmark

NAMES = MEASURES | MEAN_MEASURES


def benchmark_table(found: Sequence[Benchmark | SelectionBenchmark], measure: str) -> pd.DataFrame:
    def shown(effect: Estimate | None) -> str:
        return words.cell(effect, measure) if effect else "Too large"

    def row(one: Benchmark | SelectionBenchmark) -> dict[str, str]:
        if isinstance(one, SelectionBenchmark):
            cells = {"Share of variance": tilting.share(one.share)}
        else:
            size = words.strength(one.sd, one.rho) if one.effect else "Too large"
            cells = {"Confounder": size, "Effect, in its own direction": shown(one.effect)}
        return {
            "As strong as": one.name,
            **cells,
            "Effect, against the finding": shown(one.against),
        }

    return pd.DataFrame(map(row, found))


def scenario_table(rows: Iterable[dict[str, str]]) -> pd.DataFrame:
    """From each scenario's ``scenario_row``."""
    return pd.DataFrame(rows).fillna(words.percent(0))


def scenario_row(effects: Effects | Tilted) -> dict[str, str]:
    floor = effects.floor_share if isinstance(effects, Effects) else 0
    held = {"Rows held at zero": words.percent(floor)} if floor else {}
    return {"Assuming": assumption(effects), **measures(effects), **held}


def measures(effects: Effects | Tilted) -> dict[str, str]:
    return {
        NAMES[name].capitalize(): words.cell(effects.measure(name), name)
        for name in effects.measures
    }


def assumption(effects: Effects | Tilted) -> str:
    """For example "normal, SD 0.5, same direction"."""
    if isinstance(effects, Tilted):
        return tilting.selection(effects)
    if not effects.confounder.sd:
        return "no hidden confounding"
    return f"{effects.confounder.describe()}, {effects.direction} direction"
