"""The fast step: from a fit and an assumed confounder to effects."""
