"""Logistic selection on the potential outcomes, by tilting each arm's fitted distribution."""
