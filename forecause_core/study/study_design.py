"""From the keywords that describe a study's design to its rows, its `Sampling` and its groups."""

from dataclasses import dataclass, fields, replace
from numbers import Real

import numpy as np
import pandas as pd

from forecause_core.reading import limits
from forecause_core.reading.columns import is_number, level_name
from forecause_core.study.audit import in_one_arm
from forecause_core.study.checks.leaks import RoleValues
from forecause_core.study.questions import refusal
from forecause_core.study.sampling import Sampling, group_codes
from forecause_core.support.arrays import Flags, Indices
from forecause_core.support.errors import ForecauseError

# The fewest clusters that each arm may have, and how few are few.
MIN_CLUSTERS, FEW_CLUSTERS = 5, 10
# Weights are called extreme if the effective sample size is under this share of the rows.
_EXTREME = 0.2


@dataclass(frozen=True)
class DesignColumns:
    """The column in each of the design's roles. The fields are keywords of `prepare_study`."""

    cluster: str | None = None
    weights: str | None = None
    strata: str | None = None
    counts: str | None = None
    within: str | None = None
    time: str | None = None

    def named(self) -> dict[str, str]:
        roles = {field.name: getattr(self, field.name) for field in fields(self)}
        return {role: name for role, name in roles.items() if name is not None}

    def check(self, treatment: str, outcome: str, adjusted: list[str]) -> None:
        """Refuse a column with two roles. Only ``within`` goes with another, or with adjustment."""
        taken = {treatment: "the treatment", outcome: "the outcome"}
        taken |= {name: "a covariate" for name in adjusted if name != self.within}
        for role, name in self.named().items():
            if role == "within" and name in (self.cluster, self.strata):
                continue
            if taken.get(name) == "a covariate" and role in ("cluster", "strata"):
                raise refusal(
                    f'"{name}" gives the {role}, so it cannot also be a covariate. To adjust for '
                    "it, compare within its groups as well.",
                    "within",
                )
            if name in taken:
                raise ForecauseError(
                    f'"{name}" cannot be both {taken[name]} and {_ROLE_WORDS[role]}. Change one.'
                )
            taken[name] = _ROLE_WORDS[role]


_ROLE_WORDS = {
    "cluster": "the cluster",
    "weights": "the weights",
    "strata": "the strata",
    "counts": "the counts",
    "within": "the groups to compare within",
    "time": "the follow-up time",
}


def true_notes(notes: list[str], design: DesignColumns) -> list[str]:
    """The notes on typing, corrected: a design's groups keep their spelling, and so their case."""
    groups = {design.cluster, design.strata, design.within} - {None}
    about = {f'In "{name}", ': name for name in groups}
    corrected = []
    for note in notes:
        name = next((name for start, name in about.items() if note.startswith(start)), None)
        apart = f'In "{name}", names that differ only in case are different groups.'
        corrected.append(note if name is None else apart)
    return corrected


def repeated_rows(table: pd.DataFrame, counts: str | None) -> Indices:
    """The position of each row, repeated as often as its count says."""
    if counts is None:
        return np.arange(len(table))
    if not is_number(table[counts]):
        raise ForecauseError(f'The counts in "{counts}" are not numbers. Choose another column.')
    values = table[counts].to_numpy()
    for fault, rows in (("missing", ~np.isfinite(values)), ("negative", values < 0)):
        if rows.any():
            raise ForecauseError(
                f'The count "{counts}" is {fault} in {rows.sum():,} of the rows. Correct them, or '
                "give a count of 0 to rows that stand for nobody."
            )
    if len(fractions := values[values % 1 != 0]):
        raise refusal(
            f'The counts in "{counts}" must be whole numbers, and {level_name(fractions[0])} is '
            "not. If they are sampling weights, give them as the weights instead.",
            "weights",
        )
    if not values.any():
        raise ForecauseError(f'Every count in "{counts}" is zero. Choose another column.')
    most = min(limits.MAX_ROWS, limits.MAX_CELLS // table.shape[1])
    if values.max() > most or values.sum() > most:
        raise ForecauseError(
            f'The counts in "{counts}" add up to more than the limit of {most:,} rows. Take a '
            "random sample of the people, or give the column as the weights if it is one."
        )
    return np.repeat(np.arange(len(table)), values.astype(int))


def sampling_of(table: pd.DataFrame, rows: Indices, used: Flags, design: DesignColumns) -> Sampling:
    """The design of the sampled ``rows`` of the table, of which those ``used`` are a domain.

    A row that is not used stays in the design, unless its own part of the design is unknown.
    """
    names = design.weights, design.cluster, design.strata
    if not any(names):
        return Sampling(int(used.sum()))
    sampled = table[[name for name in names if name]].iloc[rows]
    known = sampled.notna().all(axis="columns").to_numpy()
    if design.weights and is_number(sampled[design.weights]):
        known = known & sampled[design.weights].between(0, np.inf, "left").to_numpy()
    sampled, domain = sampled[used | known], used[used | known]
    whole = Sampling.of(len(sampled), *(sampled[name] if name else None for name in names))
    return whole if domain.all() else whole.take(domain)


def at_prevalence(sampling: Sampling, outcome: RoleValues, prevalence: object) -> Sampling:
    """A case-control sample, weighted so that cases make up their share of the population."""
    if not outcome.binary:
        raise ForecauseError(
            f'A prevalence needs a yes/no outcome, and "{outcome.role.column}" is a quantity. '
            "Leave the prevalence out, or give the outcome a threshold."
        )
    if not isinstance(prevalence, Real) or not 0 < float(prevalence) < 1:
        raise ForecauseError(
            f"The prevalence must be between 0 and 1, such as 0.02 for 2%, not {prevalence}."
        )
    cases, share = outcome.values == 1, float(prevalence)
    sampled = np.average(cases, weights=sampling.row_weights)
    weights = sampling.row_weights * np.where(cases, share / sampled, (1 - share) / (1 - sampled))
    if sampling.cluster_column or sampling.strata_column:
        return replace(sampling, weights=weights)
    # The numbers of cases and of controls were fixed by the design, so each is a stratum.
    return Sampling(
        len(cases), weights, unit_strata=cases.astype(int), weight_column=sampling.weight_column
    )


def groups_of(
    table: pd.DataFrame,
    rows: Indices,
    design: DesignColumns,
    sampling: Sampling,
    treatment: RoleValues,
) -> Indices | None:
    """The group of each of the ``rows`` used. Groups that are also clusters nest in strata too."""
    if design.within is None:
        return None
    if design.within == design.cluster:
        groups = pd.factorize(sampling.row_units)[0]
    else:
        groups = group_codes(table[design.within].take(rows))
    if in_one_arm(groups, treatment.values == 1, sampling.row_weights).all():
        raise refusal(
            f'No group of "{design.within}" holds both arms, so they cannot be compared within '
            "groups. If whole groups were treated, give the column as the cluster only.",
            "cluster",
        )
    return groups


def check_arms(sampling: Sampling, treatment: RoleValues) -> list[str]:
    """Refuse an arm with too few clusters, and warn of few clusters or of extreme weights."""
    warnings = []
    for active in (True, False) if sampling.cluster_column else ():
        arm = (treatment.values == active) & (sampling.row_weights > 0)
        count = len(pd.unique(sampling.row_units[arm]))
        have = (
            f'Only {count} of the clusters in "{sampling.cluster_column}" '
            f"{'has' if count == 1 else 'have'} rows with {treatment.level(active)}"
        )
        if count < MIN_CLUSTERS:
            raise ForecauseError(
                f"{have}, and each arm needs at least {MIN_CLUSTERS} to measure its uncertainty. "
                "Choose smaller clusters or, if each holds both arms, only compare within them."
            )
        if count < FEW_CLUSTERS:
            warnings.append(f"{have}, so the interval is only rough.")
    if sampling.weight_column and sampling.effective_rows < _EXTREME * sampling.rows:
        warnings.append(
            f'The weights in "{sampling.weight_column}" are very unequal: the {sampling.rows:,} '
            f"rows are worth {sampling.effective_rows:,.0f} of equal weight, and the heaviest has "
            f"{sampling.row_weights.max() / sampling.rows:.1%} of the total. Check the largest."
        )
    return warnings
