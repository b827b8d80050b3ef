"""The slow step, done once: BART draws of what the data identify."""
