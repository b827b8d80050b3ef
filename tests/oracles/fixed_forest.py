"""Our forest with its prior held fixed, to compare with samplers and sums that assume so."""

from forecause_core.fitting.forests.stochtree_forest import StochtreeForest


class FixedForest(StochtreeForest):
    def _update_hyperparameters(self):
        pass
