"""Our forest with its prior held fixed, to compare with samplers and sums that assume so."""

from forecause_core.fitting.forest import Forest


class FixedForest(Forest):
    def _adapt(self):
        pass
