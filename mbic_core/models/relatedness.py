"""Kinship and principal components, both from products with standardised markers Z."""

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.errors import InputError
from mbic_core.search.passes import Workers
from mbic_core.sources.base import cut
from mbic_core.sources.candidates import Candidates
from mbic_core.sources.markers import Markers, evenly_spaced
from mbic_core.sources.transposed import transpose

KINSHIP_MARKERS = 100_000
KINSHIP_GROUP = 8192  # markers at a time
KINSHIP_BAND = 256  # samples at a time
PC_MARKERS = 20_000
PC_CALLS = 2e9  # bounds the markers' copy at 500 MB
EXTRA_COMPONENTS = 10
POWER_STEPS = 5
TOLERANCE = 1e-4  # two int8 digits; the errors average out over the markers


def _surveyed(candidates: Candidates, rows: Indices, indices: Indices, workers: Workers) -> Markers:
    markers = Markers(candidates, rows, indices)
    workers.each(markers.survey, markers.source.spans)
    return markers


def kinship(candidates: Candidates, rows: Indices, workers: Workers) -> Floats:
    """Z Z', scaled to a mean diagonal of 1; only its lower triangle is filled."""
    n = len(rows)
    indices = evenly_spaced(candidates.shape[1], KINSHIP_MARKERS)
    matrix = np.zeros((n, n))
    for group in cut(0, len(indices), KINSHIP_GROUP):
        markers = _surveyed(candidates, rows, indices[group], workers)
        _add_kinship(matrix, markers, workers)
    if not (trace := matrix.trace()):
        raise InputError("no column varies enough to estimate kinship; pass structure='none'")
    matrix *= n / trace
    return matrix


def _add_kinship(matrix: Floats, markers: Markers, workers: Workers) -> None:
    transposed = transpose(markers.source)

    def visit(band: slice) -> None:
        weighted = transposed.rows(band) * markers.scales**2
        matrix[band, : band.stop] += transposed.combine(weighted, slice(0, band.stop), TOLERANCE)

    workers.each(visit, cut(0, len(matrix), KINSHIP_BAND), "kinship")


def principal_components(
    candidates: Candidates, rows: Indices, count: int, workers: Workers
) -> Floats:
    """The leading eigenvectors of Z Z' as rows, by subspace iteration from a fixed random start
    (Halko, Martinsson and Tropp 2011, SIAM Review 53:217)."""
    n = len(rows)
    n_markers = int(min(PC_MARKERS, PC_CALLS / candidates.shape[0]))
    markers = _surveyed(candidates, rows, evenly_spaced(candidates.shape[1], n_markers), workers)
    if count >= min(n - 2, markers.n_usable):
        raise InputError(
            f"{count} principal components are too many for {n:,} samples and "
            f"{markers.n_usable:,} usable markers; pass a smaller n_components"
        )
    source, transposed = markers.source, transpose(markers.source)
    width = min(count + EXTRA_COMPONENTS, n - 1, markers.n_usable)
    loadings = np.random.default_rng(0).standard_normal((width, source.n_columns))
    images = np.empty((width, n))

    def to_samples(band: slice) -> None:
        images[:, band] = transposed.combine(loadings * markers.scales, band, TOLERANCE)

    def to_markers(span: slice) -> None:
        loadings[:, span] = source.cross(span, probe) * markers.scales[span]

    for _ in range(POWER_STEPS + 1):
        workers.each(to_samples, cut(0, n, max(2048, n // 16)), "components")
        basis = np.linalg.qr(images.T).Q.T
        probe = source.probe(basis, TOLERANCE)
        workers.each(to_markers, source.spans)
    rotation = np.linalg.eigh(loadings @ loadings.T).eigenvectors
    return rotation[:, : -count - 1 : -1].T @ basis
