"""An estimate with its interval, and the regressions' numerics."""
