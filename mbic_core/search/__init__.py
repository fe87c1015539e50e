"""Least-squares subset search over all candidates, from a few passes and a working set."""
