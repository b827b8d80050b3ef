"""Whom a result is for under a study design, and how many independent units it rests on."""

from forecause_core.posterior import Fit
from forecause_core.study.study import Study

_CORRECTED = (
    "Each posterior draw was corrected with the efficient influence function (Yiu, Fong, Holmes "
    "and Rousseau), with a Bayesian bootstrap"
)


def basis(study: Study) -> str:
    """One sentence to follow a headline. Empty for independent, unweighted rows."""
    if (design := study.audit.design) is None:
        return ""
    whom = "the population that the rows were drawn from"
    if study.audit.prevalence is not None:
        whom = f"a population in which {100 * study.audit.prevalence:.4g}% have the event"
    elif design.weighted:
        whom = "the population that the weights stand for"
    units = "rows" if design.cluster is None else f"clusters of {design.cluster}"
    within = f", compared within {design.within.column}" if design.within else ""
    return f"This is for {whom}, and rests on {design.units:,} independent {units}{within}."


def method(fit: Fit) -> str:
    """For a paper: the outcome's model, the design and the correction. Empty if there is none."""
    study = fit.require_study()
    sentences = list(filter(None, [fit.outcome.method(study)]))
    if (design := study.audit.design) is None:
        return " ".join([*sentences, f"{_CORRECTED}."] if fit.corrected else [])
    if (prevalence := study.audit.prevalence) is not None:
        sentences.append(f"Cases and controls were weighted to a prevalence of {prevalence:.4g}.")
    if design.weights is not None:
        sentences.append(
            f"Observations were weighted by {design.weights} (effective sample size "
            f"{design.effective_rows:,.0f})."
        )
    if design.within:
        sentences.append(
            f"The arms were compared within the {design.within.count:,} groups of "
            f"{design.within.column}, by adjusting for each group's share treated, size and means."
        )
    units = "observations" if design.cluster is None else f"clusters of {design.cluster}"
    strata = f" within {design.stratum_count:,} strata of {design.strata}" if design.strata else ""
    return " ".join([*sentences, f"{_CORRECTED} of the {design.units:,} {units}{strata}."])
