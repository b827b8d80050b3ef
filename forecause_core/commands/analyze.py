"""`forecause analyze`: the headline figures for one study."""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any

from forecause_core.commands import selection_options, study_options
from forecause_core.commands.terminal import progress_printer
from forecause_core.errors import ForecauseError
from forecause_core.fitting.settings import DIRECTIONS, DISTRIBUTIONS, LIMITS, MODELS, Settings

_EXPERT = {
    "seed": "the same seed gives the same numbers",
    "chains": "chains to run",
    "draws": "posterior draws to keep",
    "trees": "trees in each main forest",
    "effort": "multiplies the length of the run; raise it to sample more",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    study_options.add_arguments(parser)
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
    add = parser.add_argument_group("fit").add_argument
    add("--monotone", choices=DIRECTIONS, help="declare the only possible sign of the effect")
    add("--model", choices=MODELS, default=Settings.model)
    add("--distribution", choices=DISTRIBUTIONS, default="auto", help="of a continuous outcome")
    for name, purpose in _EXPERT.items():
        default = getattr(Settings, name)
        add(
            f"--{name}",
            type=int,
            default=default,
            metavar="N",
            help=f"{purpose} (default: {default})",
        )


def run(args: argparse.Namespace) -> None:
    from forecause_core.diagnostics.checks import with_support
    from forecause_core.reporting.audit import audit_text
    from forecause_core.runs.fits import fit_study
    from forecause_core.sensitivity.benchmarks import checked_columns

    numbers = {name: getattr(args, name) for name in LIMITS}
    settings = Settings(args.monotone, args.model, distribution=args.distribution, **numbers)
    study = study_options.load_study(args)
    selection = selection_options.chosen(args, study)
    summarise = _continuous(args, selection) if study.continuous else _yes_no(args)
    columns = args.benchmark and checked_columns(study, args.benchmark.split(","))
    print(audit_text(study), end="\n\n", file=sys.stderr if args.json else sys.stdout, flush=True)

    fit = fit_study(study, settings, progress=progress_printer())
    fit = with_support(fit) if args.with_support else fit
    summary = summarise(fit, args.population, args.threshold, columns)
    print(json.dumps(summary.to_dict(), indent=2) if args.json else summary.to_text())


def _yes_no(args: argparse.Namespace) -> Callable[..., Any]:
    """Check the options before the fit, and give what summarises it."""
    from forecause_core import confounders
    from forecause_core.reporting.summary import summarise

    if args.q is not None and args.family != "sharkfin":
        raise ForecauseError("--q sets a sharkfin's skew. Add --family sharkfin, or leave it out.")
    if args.threshold is not None and not -1 < args.threshold < 1:
        raise ForecauseError("--threshold is a proportion: give 0.02 for two percentage points.")
    skew = {} if args.q is None else {"q": args.q}
    confounder = confounders.from_dict({"family": args.family, "sd": args.sd, **skew})
    return lambda fit, *scope: summarise(fit, confounder, args.direction, *scope)


def _continuous(
    args: argparse.Namespace, selection: Callable[..., Any] | None
) -> Callable[..., Any]:
    from forecause_core.reporting.tilting_summary import summarise
    from forecause_core.sensitivity.selection import Selection

    if args.sd or args.direction or args.q is not None or args.family != "normal":
        raise ForecauseError(
            "This outcome is continuous, so give the confounding with --share or --gamma. The "
            "options --sd, --family, --q and --direction are for a yes/no outcome."
        )
    return lambda fit, *scope: summarise(fit, selection(fit) if selection else Selection(), *scope)
