"""Proxies and near misses, from the prices of the moves around a solution."""

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.models.solution import Solution
from mbic_core.results.proxies import NearMisses, Proxies
from mbic_core.search.explorer import PROXY_CHANGE, least_entrant_gain, proxy_mask
from mbic_core.sources.base import Source, cut
from mbic_core.sources.candidates import Candidates

SET_WEIGHT = 0.95
MIN_R2 = 0.1  # a less related column is another signal that fell short, not a proxy
TIED = 1e-6  # in the criterion
ROUNDING = 1e-12  # in a swap's price, as a share of the loss that it is subtracted from
N_NEAR_MISSES = 10
COLUMNS_AT_ONCE = 64


def alternatives(
    solution: Solution, source: Source, candidates: Candidates
) -> tuple[Proxies, NearMisses]:
    qr, rules = solution.search.qr, solution.rules
    gains, swaps = qr.prices()
    coef, variances = qr.estimates()
    swaps[np.abs(swaps) <= ROUNDING * (coef**2 / variances)[:, None]] = 0
    labels, rss = qr.working.columns.labels[: len(gains)], max(qr.rss, rules.floor)
    close = dict(zip(qr.labels, proxy_mask(solution.search, rules, swaps), strict=True))
    prices = dict(zip(qr.labels, swaps, strict=True))

    model = solution.selected.tolist()

    def change(rest: list[int], at: Indices, rises: Floats, limit: float = np.inf) -> Floats:
        """In the deviance, to each model of `rest` and one more column; exact up to `limit`."""
        if solution.refit is not None:
            return np.array([solution.refit([*rest, j], limit) for j in labels[at].tolist()])
        return rules.n * np.log(np.maximum(qr.rss + rises, rules.floor) / rss)

    parts = [np.empty((6, 0))]
    for signal in model:
        # Separation can take all of a signal's weight from the linearised problem.
        at = (close.get(signal, False) & (labels != signal)).nonzero()[0]
        rises = prices[signal][at] if len(at) else np.empty(0)
        r2 = _squared_correlations(source, signal, labels[at])
        related = (r2 >= MIN_R2) | (rises == 0)
        rest = [j for j in model if j != signal]
        changes = change(rest, at[related], rises[related], PROXY_CHANGE)
        parts.append(_of_signal(signal, labels[at[related]], r2[related], changes))
    signals, index, r2, changes, weight, in_set = np.hstack(parts)
    indices = index.astype(np.intp)
    proxies = Proxies(
        signals.astype(np.intp),
        indices,
        candidates.names(indices),
        r2,
        changes,
        weight,
        changes == 0,
        in_set == 1,
    )

    penalty, k = solution.limits.penalty, len(model)
    least = least_entrant_gain(qr.rss / source.n_samples, solution.limits.n_eligible)
    at = ((gains > least) & (qr.rss > rules.floor) & (k + 1 < len(penalty))).nonzero()[0]
    at = at[np.lexsort((labels[at], -(gains[at] / rss).astype(np.float32)))][:N_NEAR_MISSES]
    changes = change(model, at, -gains[at]) + penalty[min(k + 1, len(penalty) - 1)] - penalty[k]
    order = changes.round(6).argsort(kind="stable")
    misses = labels[at[order]]
    return proxies, NearMisses(misses, candidates.names(misses), changes[order])


def _of_signal(signal: int, others: Indices, r2: Floats, changes: Floats) -> Floats:
    """The rows signal, index, r2, change, weight and in_set, with a column per proxy."""
    index, r2, changes = np.append(signal, others), np.append(1, r2), np.append(0, changes)
    changes[np.abs(changes) < TIED] = 0
    order = np.lexsort((index, index != signal, changes.round(6)))
    order = order[changes[order] <= PROXY_CHANGE]
    weights = np.exp(-(changes[order] - changes[order[0]]) / 2)
    weights /= weights.sum()
    last = min(int(np.searchsorted(weights.cumsum(), SET_WEIGHT)), len(order) - 1)
    in_set = changes[order] <= changes[order[last]] + TIED
    return np.array(
        [np.full(len(order), signal), index[order], r2[order], changes[order], weights, in_set]
    )


def _squared_correlations(source: Source, signal: int, others: Indices) -> Floats:
    def standardised(indices: Indices) -> Floats:
        columns = source.read(indices)
        if not source.centred:
            columns -= columns.mean(axis=1, keepdims=True)
        return columns / np.sqrt(np.maximum(np.vecdot(columns, columns), 1e-300))[:, None]

    r = np.empty(len(others))
    own = standardised(np.array([signal]))[0] if len(others) else np.empty(0)
    for some in cut(0, len(others), COLUMNS_AT_ONCE):
        r[some] = standardised(others[some]) @ own
    return np.minimum(r**2, 1)
