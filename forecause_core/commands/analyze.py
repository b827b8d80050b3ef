"""`forecause analyze`: the headline figures for one study."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

from forecause_core.commands import output_options, selection_options, study_options
from forecause_core.commands.terminal import progress_printer
from forecause_core.errors import ForecauseError
from forecause_core.fitting.settings import DIRECTIONS, DISTRIBUTIONS, ENGINES, MODELS, Settings

if TYPE_CHECKING:
    from forecause_core.fitting.draws import Fit

_EXPERT = {
    "seed": "the same seed gives the same numbers",
    "chains": "chains to run",
    "draws": "posterior draws to keep",
    "trees": "trees in each main forest",
    "effort": "multiplies the length of the run; raise it to sample more",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    study_options.add_arguments(parser, saved=True)
    add = parser.add_argument_group("hidden confounder, for a yes/no outcome").add_argument
    add("--sd", type=float, default=0.0, help="its SD on the probit scale (default: 0)")
    add("--family", choices=["normal", "sharkfin", "laplace"], default="normal")
    add("--q", type=float, help="a sharkfin's mass left of its mode (default: 0.25)")
    add("--direction", choices=["same", "opposite"], help="default: against the finding")
    selection_options.add_arguments(parser)
    add = parser.add_argument_group("what to report").add_argument
    add("--population", choices=["all", "treated", "controls"], default="all")
    add("--with-support", action="store_true", help="only rows with counterparts in the other arm")
    add("--threshold", type=float, help="also find where the difference reaches this")
    add("--benchmark", metavar="A,B", help="covariates to compare with (default: the strongest)")
    add("--json", action="store_true", help="print one JSON object")
    output_options.add_arguments(parser)
    add = parser.add_argument_group("fit").add_argument
    add("--monotone", choices=DIRECTIONS, help="declare the only possible sign of the effect")
    add("--model", choices=MODELS, help=f"default: {Settings.model}")
    add("--distribution", choices=DISTRIBUTIONS, help="of a continuous outcome")
    add("--engine", choices=ENGINES, help=f"the tree library (default: {Settings.engine})")
    for name, purpose in _EXPERT.items():
        default = getattr(Settings, name)
        add(f"--{name}", type=int, metavar="N", help=f"{purpose} (default: {default})")


def run(args: argparse.Namespace) -> None:
    from forecause_core.diagnostics.checks import with_support
    from forecause_core.reporting import summary, tilting_summary
    from forecause_core.reporting.audit import audit_text
    from forecause_core.reporting.results import Results
    from forecause_core.runs.fits import fit_study
    from forecause_core.runs.saved import SUFFIX, Saved, read
    from forecause_core.sensitivity.benchmarks import checked_columns

    asked: dict[str, Any] = {each.name: getattr(args, each.name, None) for each in fields(Settings)}
    asked = {name: value for name, value in asked.items() if value is not None}
    settings, reopened = Settings(**asked), args.file.lower().endswith(SUFFIX)
    if reopened and (fixed := [*study_options.given(args), *asked]):
        raise ForecauseError(
            "A saved analysis is already set up and fitted. Leave out "
            f"--{fixed[0].replace('_', '-')}, or start from the data."
        )
    output_options.check(args, reopened)
    saved = read(args.file) if reopened else None
    study = saved.fit.require_study() if saved else study_options.load_study(args)
    selection = selection_options.chosen(args, study)
    assumed = _continuous(args, selection) if study.continuous else _yes_no(args)
    columns = checked_columns(study, args.benchmark.split(",")) if args.benchmark else None
    print(audit_text(study), end="\n\n", file=sys.stderr if args.json else sys.stdout, flush=True)

    saved = saved or Saved(fit_study(study, settings, progress=progress_printer()))
    fit = with_support(saved.fit) if args.with_support else saved.fit
    confounder, scope = assumed(fit), (args.population, args.threshold, columns)
    found = (
        tilting_summary.summarise(fit, confounder, *scope)
        if study.continuous
        else summary.summarise(fit, confounder, args.direction, *scope)
    )
    print(json.dumps(found.to_dict(), indent=2) if args.json else found.to_text(), flush=True)
    shared = ("direction", "population", "with_support", "threshold")
    chosen = {name: getattr(args, name) for name in shared}
    results = Results(saved.fit, confounder, benchmark=columns, source=saved.source, **chosen)
    output_options.write(args, saved, results)


def _yes_no(args: argparse.Namespace) -> Callable[["Fit"], Any]:
    """Check the options before the fit, and give what makes the confounder after it."""
    from forecause_core import confounders

    if args.q is not None and args.family != "sharkfin":
        raise ForecauseError("--q sets a sharkfin's skew. Add --family sharkfin, or leave it out.")
    if args.threshold is not None and not -1 < args.threshold < 1:
        raise ForecauseError("--threshold is a proportion: give 0.02 for two percentage points.")
    skew = {} if args.q is None else {"q": args.q}
    confounder = confounders.from_dict({"family": args.family, "sd": args.sd, **skew})
    return lambda _: confounder


def _continuous(
    args: argparse.Namespace, selection: Callable[..., Any] | None
) -> Callable[["Fit"], Any]:
    from forecause_core.sensitivity.selection import Selection

    if args.sd or args.direction or args.q is not None or args.family != "normal":
        raise ForecauseError(
            "This outcome is continuous, so give the confounding with --share or --gamma. The "
            "options --sd, --family, --q and --direction are for a yes/no outcome."
        )
    return selection or (lambda _: Selection())
