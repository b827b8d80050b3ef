"""Cross-validate a fit's models once."""

from dataclasses import asdict

from forecause_core.diagnostics.prediction import Roc, roc_curves
from forecause_core.fitting.settings import Settings
from forecause_core.posterior import Fit, require_fit
from forecause_core.runs.tasks import Task
from forecause_core.support.memo import remembered
from forecause_core.support.progress import Listener, ignore


def roc(fit: Fit, progress: Listener | None = None) -> list[Roc]:
    """Five-fold ROC curves of the three probabilities, for BART and two familiar rivals."""
    return roc_curves(
        fit.require_study(), validation_task(require_fit(fit)).result(progress or ignore)["scores"]
    )


@remembered
def validation_task(fit: Fit) -> Task:
    function = "forecause_core.diagnostics.prediction:cross_validate"
    return Task(function, fit.require_yes_no().require_study(), asdict(fit.settings or Settings()))
