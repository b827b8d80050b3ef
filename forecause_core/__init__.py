"""How far a causal claim from observational data survives hidden confounding."""
