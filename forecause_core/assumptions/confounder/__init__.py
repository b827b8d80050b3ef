"""A hidden confounder on the probit scale, and the solver that carries it to the effect."""
