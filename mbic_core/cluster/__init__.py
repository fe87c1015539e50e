"""Passes on a Dask cluster. The search itself stays with the client."""
