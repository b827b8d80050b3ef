"""How the shared sentences speak of a hidden confounder."""

from forecause_core.assumptions.base import Phrases

PHRASES = Phrases(
    noun="confounder",
    title="Hidden confounder",
    explanation="The measured covariates and one hidden confounder, *U*, both feed into who is "
    "treated and into the outcome. The fit has learnt all that the data can say: each row's chance "
    "of treatment, and its outcome in either arm. The data cannot say how much of the gap between "
    "the arms is due to *U*. You supply that, by choosing how *U* is spread, and forecause works "
    "out the one effect that agrees with both your choice and the data.",
    method="We assessed sensitivity to an unmeasured confounder, on the probit scale, by the "
    "method of Papakostas, Hahn, Murray, Zhou and Gerakos (2023).",
    source="Papakostas, Hahn, Murray, Zhou and Gerakos (2023), Annals of Applied Statistics 17(1)",
    reaches="A {shape} hidden confounder that {acts} would need {strength} to take the estimate "
    "to {goal}",
    never="No {shape} hidden confounder that {acts} takes the estimate to {goal}, up to SD "
    "{limit:g}",
    spread="95% interval of that SD, {}",
    masking="a {shape} hidden confounder could be masking one. To hide a treatment that clearly "
    "lowers {level}, {lowers}; to hide a treatment that clearly raises {level}, {raises}.",
    needs="it would take {strength}",
    needs_more="none up to SD {limit:g} would do",
    thresholds=(
        (
            "sd",
            "Tipping point, as an SD",
            "The SD of a normal confounder that erases the effect ({direction} direction).",
        ),
        ("rho", "Tipping point, as rho", "The same, on the bivariate probit's scale."),
    ),
    no_threshold="No normal confounder with an SD up to {limit:g} erases the effect.",
    scale="for a {shape} confounder",
    beyond="A {shape} confounder, {direction} direction. Blank is beyond SD {limit:g}.",
    benchmark="A confounder {times} as {columns} would have SD {strength}",
    benchmark_heading="Confounder",
    benchmark_order="confound most",
    benchmark_caveat="On the contour it is placed by the part of its strength on the outcome that "
    "moves with its strength on the treatment.",
    usual_scenarios="the paper's seven",
    curve_title="The effect against the confounder's SD",
    curve_axis="← opposite · Confounder's SD · same →",
    contour_axes=("Confounder's SD on the treatment", "SD on the outcome"),
    contour_note="The effect when the confounder is stronger on one side, in the direction that "
    "works against the finding.",
)
