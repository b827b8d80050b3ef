"""What the table of columns offers, in terms of the keywords of `prepare_study`.

A new role, or a new number about the study's design, is one line here.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from forecause_core.reading.columns import as_list

COVARIATE, LEFT_OUT = "Covariate", "Left out"

# A role's label, and the keywords that name a column in that role. A column that no keyword names
# is offered to the audit as a covariate. A column has one role, so a pair needs a line of its own.
ROLES: dict[str, tuple[str, ...]] = {
    COVARIATE: (),
    LEFT_OUT: ("drop",),
    "Treatment": ("treatment",),
    "Outcome": ("outcome",),
    "Follow-up time": ("time",),
    "Row name": ("label",),
    "Cluster": ("cluster",),
    "Compare within": ("within",),
    "Cluster and compare within": ("cluster", "within"),
    "Sampling weights": ("weights",),
    "Strata": ("strata",),
    "Counts": ("counts",),
}

# A type's label, and the keyword that asks for it.
TYPES = {"category": "categories", "number": "quantities"}

# The keywords that hold a list of columns. Each of the others holds one.
LISTS = {"drop", "keep", *TYPES.values()}


class NumberBox(NamedTuple):
    label: str
    low: float
    high: float
    help: str


# Keywords that take a number, each shown as a box under the table that may be left blank.
NUMBERS = {
    "prevalence": NumberBox(
        "Prevalence, for a case-control sample",
        0,
        1,
        "The share of the population that has the event, such as 0.02 for 2%.",
    )
}


def role_keywords() -> set[str]:
    return {keyword for keywords in ROLES.values() for keyword in keywords}


def names(keywords: Mapping[str, Any], keyword: str, column: str) -> bool:
    return column in as_list(keywords.get(keyword))


def role_of(keywords: Mapping[str, Any], column: str) -> str:
    """The role that the keywords give a column. Two with no line of their own are both named."""
    naming = {keyword for keyword in role_keywords() if names(keywords, keyword, column)}
    exact = [label for label, own in ROLES.items() if set(own) == naming]
    partial = [label for label, own in ROLES.items() if own and naming.issuperset(own)]
    return " and ".join(exact or partial)
