"""The simulation studies that the docs quote, as lists of cells to replicate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from forecause_core.confounders import Confounder, Laplace, Normal, Sharkfin
from forecause_core.simulation.designs import EFFECTS, Simulation, bivariate_probit, simulate
from forecause_core.simulation.sampled import SAMPLED_DESIGNS, simulate_sampled


@dataclass(frozen=True)
class Cell:
    """One row of a study.

    Attributes
    ----------
    simulate : takes ``seed=`` and gives a dataset
    wrong : other confounders to assume on the same fit, besides the true one
    paper : the per-row RMSEs of the difference and the ratio in Papakostas and others (2023)
    """

    name: str
    simulate: Callable[..., Simulation]
    replications: int
    monotone: str | None = None
    wrong: tuple[Confounder, ...] = ()
    paper: tuple[float, float] | None = None


def _nonlinear(
    name: str, f: Confounder, paper: tuple[float, float], *wrong: Confounder, mean: float = 0.0
) -> Cell:
    data = partial(simulate, "nonlinear", confounder=f, mean=mean)
    return Cell(f"Nonlinear, {name}", data, 1, wrong=wrong, paper=paper)


def _sharkfin(q: float, scale: float, paper: tuple[float, float]) -> Cell:
    """The paper puts a sharkfin's mode, not its mean, at zero."""
    f = Sharkfin.from_scale(scale, q)
    wrong = Sharkfin(f.sd, 1 - q), Normal(f.sd)
    return _nonlinear(f"sharkfin q {q}, s {scale:.2f}", f, paper, *wrong, mean=-f.mode())


def _probit(gamma: float, rho: float, seed: int) -> Simulation:
    return simulate(bivariate_probit(gamma, rho), seed=seed)


SUITES = {
    "tutorial": [
        Cell(f"Tutorial, {effect}", partial(simulate, effect=effect), 100) for effect in EFFECTS
    ],
    "monotone": [
        Cell(f"Monotone, {effect}", partial(simulate, effect=effect), count, "increasing")
        for effect, count in [("harmful", 40), ("none", 3), ("protective", 3)]
    ],
    "rare": [Cell("Rare events, paper size", partial(simulate, "rare"), 40)],
    "designs": [
        Cell(design.title, partial(simulate_sampled, name), 100)
        for name, design in SAMPLED_DESIGNS.items()
    ],
    "paper": [
        _nonlinear("N(0, 1)", Normal(1), (0.05, 1.66), Laplace(1), Normal(0.5), Normal(1.5)),
        _nonlinear("N(0, 1.5²)", Normal(1.5), (0.05, 0.70)),
        _nonlinear("N(0, 2²)", Normal(2), (0.04, 0.36), Laplace(2)),
        _nonlinear("N(0, 2.5²)", Normal(2.5), (0.04, 0.25)),
        _nonlinear("N(-1, 1)", Normal(1), (0.04, 5.07), mean=-1),
        _sharkfin(0.25, 0.82, (0.04, 0.21)),
        _sharkfin(0.75, 1.00, (0.05, 8.25)),
        *(
            Cell(f"Probit, gamma {gamma}, rho {rho}", partial(_probit, gamma, rho), 1, paper=paper)
            for gamma, rho, paper in [
                (1, 0.25, (0.05, 1.12)),
                (1.75, 0.4, (0.06, 3.57)),
                (2.5, 0.6, (0.04, 13.53)),
                (1, 0.8, (0.05, 1.82)),
            ]
        ),
    ],
}
