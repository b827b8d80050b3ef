"""Our forest with its prior held fixed, to compare with samplers and sums that assume so."""

from forecause_core.fitting.stochtree_forest import StochtreeForest


class FixedForest(StochtreeForest):
    def _adapt(self):
        pass
