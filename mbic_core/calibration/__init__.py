"""Penalties calibrated on a table of fitted models: the slope heuristic, and BIC beside it."""
