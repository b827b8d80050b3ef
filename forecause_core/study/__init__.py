"""A table becomes a study: roles, covariates, the design and the audit."""
