"""Time reading and auditing, beside pandas.read_csv on the same bytes.

python -m benchmarks.reading             20,000 and 200,000 rows of 50 columns
python -m benchmarks.reading --million   also a million rows, with the peak memory
"""

import argparse
import io
import sys

import numpy as np
import pandas as pd

from benchmarks.common import median_seconds
from forecause_core.reading.tables import read_table
from forecause_core.study.setup import prepare_study

TARGET = 3.0


def study(rows: int) -> pd.DataFrame:
    """Fifty columns: an identifier, two roles, a date, 30 measurements, 10 counts, 6 categories."""
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 30)).round(4)
    columns = {
        "id": np.arange(rows),
        "treated": np.where(x[:, 0] + random.logistic(size=rows) > 0, "Yes", "No"),
        "died": (x[:, 1] + random.logistic(size=rows) > 1).astype(int),
        "admitted": np.datetime64("2015-01-01") + random.integers(0, 3000, rows),
    }
    x[random.random(x.shape) < 0.02] = np.nan
    columns |= {f"measure {j}": x[:, j] for j in range(30)}
    columns |= {f"count {j}": random.poisson(20, rows) for j in range(10)}
    for j, levels in enumerate((2, 3, 5, 10, 50, 300)):
        columns[f"group {j}"] = random.choice([f"Région {k}" for k in range(levels)], rows)
    return pd.DataFrame(columns)


def clean(frame: pd.DataFrame) -> bytes:
    return frame.to_csv(index=False).encode()


def messy(frame: pd.DataFrame) -> bytes:
    """As a European spreadsheet saves it, with a title and a footer."""
    body = frame.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="NA")
    return f"Registry export\n\n{body}\nSource: the registry\n".replace("\n", "\r\n").encode(
        "cp1252"
    )


def measure(rows: int, form: str, data: bytes, repeats: int) -> float:
    """Print one line, and return the ratio. pandas is told what forecause has to work out."""
    told = {"sep": ";", "decimal": ",", "encoding": "cp1252", "skiprows": 2, "low_memory": False}
    options = told if form == "messy" else {}
    baseline = median_seconds(lambda: pd.read_csv(io.BytesIO(data), **options), repeats)
    reading = median_seconds(lambda: read_table(data), repeats)
    frame = read_table(data).frame
    audit = median_seconds(lambda: prepare_study(frame, "treated", "died"), repeats)
    if prepare_study(frame, "treated", "died").covariates.shape != (rows, 47):
        sys.exit(f"The {form} file was misread.")
    print(
        f"{rows:>9,}  {form}  {len(data) / 1e6:6.0f}  {baseline:8.3f}  {reading:9.3f}  "
        f"{reading / baseline:5.2f}  {audit:7.3f}",
        flush=True,
    )
    return reading / baseline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--million", action="store_true", help="also read a million rows")
    parser.add_argument("--rows", type=int, nargs="+", default=[20_000, 200_000])
    args = parser.parse_args()
    print("     rows  form       MB  pandas s  reading s  ratio  audit s")
    ratios = []
    for rows in args.rows:
        frame = study(rows)
        ratios += [measure(rows, form.__name__, form(frame), 9) for form in (clean, messy)]
    if args.million:
        import resource

        ratios.append(measure(1_000_000, "clean", clean(study(1_000_000)), 1))
        unit = 1 if sys.platform == "darwin" else 1024
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
        print(f"Peak memory, with the making of the file: {peak / 1e9:.1f} GB")
    if max(ratios) > TARGET:
        sys.exit(f"Reading took more than {TARGET:g} times as long as pandas.read_csv.")


if __name__ == "__main__":
    main()
