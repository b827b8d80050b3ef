"""The two estimates every paper starts from, crude and regression-adjusted, and their E-value."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy import stats
from scipy.special import expit
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.stats.proportion import confint_proportions_2indep

from forecause_core.errors import ForecauseError
from forecause_core.estimate import TAILS, Estimate
from forecause_core.methods.evalue import evalues, from_standardised_difference
from forecause_core.methods.finding import Finding, Method, Threshold
from forecause_core.methods.probit import outcome_probit
from forecause_core.methods.sample import NotApplicable, Sample, wald


@dataclass(frozen=True)
class Regression:
    """The average effect, with the risk ratio where the model is logistic.

    ``linear_because`` says why a yes/no outcome was fitted by least squares, if it was.
    """

    effect: Estimate
    error: float
    risk_ratio: Estimate | None = None
    linear_because: str = ""


def crude(sample: Sample) -> Estimate:
    """The difference in means, with Newcombe's interval for risks and Welch's otherwise."""
    one, zero = (sample.response[sample.treatment == level] for level in (1, 0))
    if len(one) + len(zero) < sample.rows or min(len(one), len(zero)) < 2:
        raise ForecauseError("Give a 0/1 treatment with at least two rows in each group.")
    if sample.yes_no:
        counts = one.sum(), len(one), zero.sum(), len(zero)
        lower, upper = confint_proportions_2indep(*counts, method="newcomb", compare="diff")
    else:
        lower, upper = stats.ttest_ind(one, zero, equal_var=False).confidence_interval()
    return Estimate(float(one.mean() - zero.mean()), float(lower), float(upper))


def adjusted(sample: Sample) -> Regression:
    """Logistic risks averaged over the rows, or least squares. Errors are robust (HC1)."""
    slope, reason = sample.require_regression(), ""
    if sample.yes_no:
        try:
            # A logistic fit has a finite maximum in just the cases that a probit has one.
            sample.once(outcome_probit)
        except NotApplicable as error:
            reason = str(error)
        else:
            return _logistic(sample)
    effect = wald(slope.value, slope.robust_error, stats.t.ppf(TAILS[1], slope.freedom))
    return Regression(effect, slope.robust_error, linear_because=reason)


def _logistic(sample: Sample) -> Regression:
    matrix = np.column_stack([sample.columns.matrix[:, sample.controls], sample.treatment])
    # An extreme row overflows the link harmlessly: its risk is 0 or 1 either way.
    with np.errstate(over="ignore"):
        fitted = GLM(sample.response, matrix, family=Binomial()).fit()
    if not fitted.converged:
        raise NotApplicable("The logistic fit did not converge. Use fewer covariates.")
    # statsmodels' own sandwich is NaN as soon as one risk rounds to 0 or 1.
    residuals = sample.response - expit(matrix @ fitted.params)
    influence = (matrix * residuals[:, None]) @ fitted.normalized_cov_params
    covariance = sample.sampling.covariance(influence, matrix.shape[1])
    risks, slopes = [], []
    for level in (0, 1):
        rows = np.column_stack([matrix[:, :-1], np.full(sample.rows, level)])
        risk = expit(rows @ fitted.params)
        risks.append(risk.mean())
        slopes.append((risk * (1 - risk)) @ rows / sample.rows)
    error, log_error = (
        float(np.sqrt(slope @ covariance @ slope))
        for slope in (slopes[1] - slopes[0], slopes[1] / risks[1] - slopes[0] / risks[0])
    )
    log_ratio = wald(np.log(risks[1] / risks[0]), log_error)
    ratio = Estimate(*np.exp(astuple(log_ratio)[:3]).tolist())
    return Regression(wald(risks[1] - risks[0], error), error, ratio)


def assess_adjusted(sample: Sample) -> Finding:
    result = sample.once(adjusted)
    notes = (f"Fitted by least squares. {result.linear_because}",) if result.linear_because else ()
    variant = "logistic" if result.risk_ratio else "linear"
    return Finding(ADJUSTED, result.effect, variant, notes=notes, detail=result)


def assess_evalue(sample: Sample) -> Finding:
    """The E-value of the regression-adjusted estimate."""
    result, notes = sample.once(adjusted), []
    if result.linear_because:
        raise NotApplicable(f"There is no adjusted risk ratio. {result.linear_because}")
    ratio = result.risk_ratio
    if ratio is None:
        sd = sample.response.std(ddof=1)
        ratio = from_standardised_difference(result.effect.estimate / sd, result.error / sd)
        notes.append("The risk ratio is converted from a difference in means, and is approximate.")
    values = evalues(ratio)
    thresholds = (
        Threshold(
            "estimate",
            "E-value",
            values.estimate,
            "The risk ratio that a confounder needs with both treatment and outcome to explain "
            f"the regression-adjusted risk ratio of {ratio.estimate:.3g}.",
        ),
        Threshold(
            "interval",
            "E-value of the interval",
            values.limit,
            "The same ratio, for the 95% interval to reach no effect.",
        ),
    )
    return Finding(EVALUE, thresholds=thresholds, notes=tuple(notes), detail=values)


CRUDE: Method = Method(
    "crude",
    "Crude",
    "The two groups are alike, as in a trial.",
    lambda given: Finding(CRUDE, given.sample.once(crude)),
    outcomes=("yes_no", "continuous"),
    position=1,
)


ADJUSTED = Method(
    "regression",
    "Regression-adjusted",
    "No hidden confounding, and the covariates act additively, with no interactions.",
    lambda given: assess_adjusted(given.sample),
    outcomes=("yes_no", "continuous"),
    position=2,
)


EVALUE = Method(
    "evalue",
    "E-value",
    "Nothing about the confounder's shape: it is a worst case on the risk-ratio scale.",
    lambda given: assess_evalue(given.sample),
    outcomes=("yes_no", "continuous"),
    gives=("threshold",),
    position=10,
)
