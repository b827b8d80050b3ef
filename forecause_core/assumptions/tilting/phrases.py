"""How the shared sentences speak of hidden selection."""

from forecause_core.assumptions.base import Phrases

_SELECTION = (
    "Hidden selection that makes {treatment} more likely for rows headed for {higher} {outcome} "
    "would have to explain "
)
_TO_REACH = (
    " of the variance in treatment that the covariates leave, to take the estimate to {goal}"
)

PHRASES = Phrases(
    noun="selection",
    title="Hidden selection",
    explanation="Each row has two outcomes, one if treated and one if not, and the data show only "
    "one. A hidden confounder, *U*, would make the chance of treatment depend on those outcomes "
    "even among rows with the same covariates. You say how strongly, and forecause tilts each "
    "arm's fitted distribution into the one that the other arm's rows would have had. The fit to "
    "the data stays as it is, so the data cannot say which selection is right.",
    method="We used {model}, and assessed sensitivity to logistic selection on the potential "
    "outcomes by the method of Franks, D'Amour and Feller (2019), with every selection parameter "
    "at the same share of variance.",
    source="Franks, D'Amour and Feller (2019)",
    reaches=_SELECTION + "{strength}" + _TO_REACH,
    never=_SELECTION + "over {limit:.0%}" + _TO_REACH,
    spread="95% interval {}",
    masking="hidden selection could be masking one. To hide a treatment that clearly lowers "
    "{outcome}, it would have to explain {lowers} of the variance in treatment that the "
    "covariates leave; to hide one that clearly raises it, {raises}.",
    needs="{strength}",
    needs_more="over {limit:.0%}",
    thresholds=(
        (
            "share",
            "Tipping point, as a share of variance",
            "The share of the unexplained variance in treatment that selection on the outcome must "
            "explain to erase the effect, with {higher} outcomes treated more often.",
        ),
    ),
    no_threshold="No selection with a share up to {limit:.0%} erases the effect.",
    scale="as shares of the variance in treatment that the covariates leave",
    beyond="{Higher} outcomes are treated more often. Blank is beyond {limit:g}.",
    benchmark="Selection {times} as {columns} would explain {strength}",
    benchmark_heading="Share of variance",
    benchmark_order="matter most",
    benchmark_caveat="",
    usual_scenarios="five shares",
    curve_title="The effect against the selection",
    curve_axis="← lower outcomes are treated · Share of variance · higher are treated →",
    contour_axes=("Selection on the untreated outcome", "Selection on the treated outcome"),
    contour_note="The effect when selection differs between the two outcomes.",
)
