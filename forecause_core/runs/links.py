"""Share links. Each holds its own copy of a fitted analysis, in the saved format."""

import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from forecause_core.fitting.draws import Fit
from forecause_core.runs import saved
from forecause_core.runs.store import SHARES, Entry, owner_of

# A link without row-level detail names no level, and shows no group, with fewer rows than this.
FEWEST_ROWS = 10
_TOKENS, _ROW_CONTROLS = ("analysis", "share"), ("search", "truth")


def create(
    token: str, kept: saved.Saved, rows: bool, page: str = "explore", from_file: bool = False
) -> Entry:
    """Share what the analysis's ``token`` opens. The link's own is ``details["token"]``."""
    choices = view(kept.choices, rows)
    if not rows:
        used = [choices.get(name, "") for name in ("instrument", "bcf_group")]
        kept = replace(kept, fit=anonymous(kept.fit, used), truth=None)
    link, copy = secrets.token_urlsafe(16), replace(kept, choices=choices)
    details = {
        "token": link,
        "rows": rows,
        "page": page,
        "choices": choices,
        "from_file": from_file,
    }
    return SHARES.add(link, owner_of(token), details, lambda file: saved.write(copy, file))


def made_by(token: str) -> list[Entry]:
    """The owner's live links, whether or not the upload that they came from is still kept."""
    owner = owner_of(token)
    return [entry for entry in SHARES.entries() if entry.owner == owner and not entry.expired]


def view(choices: Mapping[str, str], rows: bool = True) -> dict[str, str]:
    """The controls that may pass from one person to another: never a token."""
    private = _TOKENS if rows else _TOKENS + _ROW_CONTROLS
    return {k: v for k, v in choices.items() if k not in private and not k.startswith("lab_")}


def anonymous(fit: Fit, keep: Collection[str] = ()) -> Fit:
    """The same numbers without row names, rare levels' names, or unused columns but ``keep``."""
    study, index = fit.require_study(), pd.RangeIndex(fit.rows)
    covariates = study.covariates.set_axis(index)
    keep = set(keep) - set(study.design_columns)  # The design itself holds only codes.
    others = study.others[[name for name in study.others if name in keep]].set_axis(index)
    hidden: dict[str, dict[str, str]] = {}
    for frame in (covariates, others):
        for name in frame.select_dtypes("category"):
            counts = frame[name].value_counts(sort=False)
            stamp = secrets.token_hex(2)  # So that no level of the user's own has such a name.
            rare = counts.index[counts < FEWEST_ROWS]
            names = {level: f"rare level {stamp}-{i}" for i, level in enumerate(rare, 1)}
            hidden[name] = {str(level): mask for level, mask in names.items()}
            if names:
                levels = [names.get(level, str(level)) for level in frame[name].cat.categories]
                frame[name] = frame[name].cat.rename_categories(levels)
    balance = tuple(
        replace(one, level=hidden.get(one.column, {}).get(one.level or "", one.level))
        for one in study.audit.covariates
    )
    # The audit's remarks on columns can quote their values.
    withheld = "The audit left out columns or raised warnings that this link does not show."
    remarks = (withheld,) if study.audit.columns_left_out or study.audit.warnings else ()
    audit = replace(study.audit, covariates=balance, columns_left_out=(), warnings=remarks)
    study = replace(study, covariates=covariates, others=others, label=None, audit=audit)
    return replace(fit, index=index, study=study)
