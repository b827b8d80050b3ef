"""What a Stata, SPSS or SAS file says about its columns, carried along with the frame."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

_KEY = "forecause.codebook"


@dataclass(frozen=True)
class Variable:
    """One column's entry.

    Attributes
    ----------
    label : the column's description
    value_labels : the meaning of each labelled numeric code, whether or not it occurs
    nominal : whether the file declares that the values are unordered codes, as SPSS files can
    """

    label: str = ""
    value_labels: Mapping[float, str] = field(default_factory=dict)
    nominal: bool = False


def attach(frame: pd.DataFrame, variables: Mapping[str, Variable]) -> None:
    """Held as one string, since pandas deep-copies ``attrs`` at each step and saves it as JSON."""
    frame.attrs[_KEY] = json.dumps(
        {name: [v.label, list(v.value_labels.items()), v.nominal] for name, v in variables.items()}
    )


def codebook(frame: pd.DataFrame) -> dict[str, Variable]:
    """The entries by column name, for a frame from `read_table` or a selection from one."""
    entries = json.loads(frame.attrs.get(_KEY, "{}"))
    return {
        name: Variable(label, dict(pairs), nominal)
        for name, (label, pairs, nominal) in entries.items()
        if name in frame
    }
