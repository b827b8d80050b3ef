"""The options that give the selection on a continuous outcome."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING

from forecause_core.errors import ForecauseError

if TYPE_CHECKING:
    from forecause_core.data.study import Study
    from forecause_core.fitting.draws import Fit
    from forecause_core.sensitivity.selection import Selection

_SELECTION = {
    "share": "on the outcome, such as 0.02",
    "zero-share": "on the outcome being above zero, in a two-part model",
    "gamma": "log-odds of treatment for each unit of the outcome, or its log in a two-part model",
    "omega": "log-odds of treatment for the outcome being above zero, in a two-part model",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "hidden selection, for a continuous outcome",
        "Give it as signed shares of the variance in treatment that the covariates leave, or as "
        "log-odds. One value serves both arms. Two are for the untreated, then the treated.",
    ).add_argument
    for name, purpose in _SELECTION.items():
        add(f"--{name}", type=float, nargs=1 if name == "zero-share" else "+", help=purpose)


def chosen(args: argparse.Namespace, study: "Study") -> Callable[["Fit"], "Selection"] | None:
    """Check the options before the fit. If there are any, give what turns them into a selection."""
    from forecause_core.sensitivity.selection import Selection

    as_shares, as_odds = args.share or args.zero_share, args.gamma or args.omega
    if not (as_shares or as_odds):
        return None
    if not study.continuous:
        raise ForecauseError(
            "This outcome is yes/no, so give the confounder with --sd. The options --share, "
            "--zero-share, --gamma and --omega are for a continuous outcome."
        )
    if args.sd or args.direction or (as_shares and as_odds):
        raise ForecauseError(
            "Give the selection one way: with --share and --zero-share, or --gamma and --omega."
        )
    shares, zero = _pair(args.share), _pair(args.zero_share)[0]
    given = Selection(*_pair(args.gamma), *_pair(args.omega))
    return lambda fit: Selection.from_shares(fit, *shares, zero) if as_shares else given


def _pair(values: list[float] | None) -> tuple[float, float]:
    if values and len(values) > 2:
        raise ForecauseError("Give one value for both arms, or two: untreated, then treated.")
    return (values[0], values[-1]) if values else (0.0, 0.0)
