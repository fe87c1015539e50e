"""What subsamples and permutations say about a selection."""

from dataclasses import dataclass

import numpy as np

from mbic_core.arrays import Floats, Indices
from mbic_core.results.proxies import Proxies


@dataclass(eq=False, frozen=True)
class Stability:
    """Selections on subsamples. The frequencies have one entry per selected column."""

    frequency: Floats  # the share of subsamples that select the signal or a proxy of it
    own_frequency: Floats  # the share that select this very column
    n_others: float  # per subsample, the selected columns that stand for no signal
    models: list[Indices]  # of each subsample
    subsample_size: int
    seed: int

    def describe(self) -> str:
        return (
            f"Stability: {len(self.models):,} subsamples of {self.subsample_size:,} samples (seed "
            f"{self.seed}); on average, {self.n_others:.2f} of their picks stand for no signal."
        )


@dataclass(eq=False, frozen=True)
class Permutations:
    """Selections on permuted traits, where whatever is selected is false."""

    models: list[Indices]  # of each permutation
    seed: int

    @property
    def sizes(self) -> Indices:
        return np.array([len(model) for model in self.models], np.intp)

    @property
    def false_selection_rate(self) -> float:
        """The share of permutations that select anything: the family-wise error rate."""
        return float(np.mean(self.sizes > 0))

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's 95% confidence interval for that rate."""
        from scipy.special import betaincinv

        hits = int(np.count_nonzero(self.sizes))
        misses = len(self.models) - hits
        return (
            float(betaincinv(hits, misses + 1, 0.025)) if hits else 0.0,
            float(betaincinv(hits + 1, misses, 0.975)) if misses else 1.0,
        )

    def describe(self) -> str:
        (low, high), sizes = self.interval, self.sizes
        return (
            f"False selections: in {np.count_nonzero(sizes):,} of {len(sizes):,} permutations "
            f"(seed {self.seed}); rate {self.false_selection_rate:.1%}, 95% interval {low:.1%} to "
            f"{high:.1%}."
        )


def count_signals(
    signals: Indices, proxies: Proxies, models: list[Indices]
) -> tuple[Floats, Floats, float]:
    """`frequency`, `own_frequency` and `n_others`. A column that is a proxy of several signals
    stands for the one it resembles most."""
    order = np.lexsort((proxies.r2, proxies.index == proxies.signal))  # the last entry wins
    positions = signals.searchsorted(proxies.signal[order])
    stands_for = dict(zip(proxies.index[order].tolist(), positions.tolist(), strict=True))
    found, own, n_others = np.zeros(len(signals)), np.zeros(len(signals)), 0
    for model in models:
        hits = [stands_for[j] for j in model.tolist() if j in stands_for]
        found[list(set(hits))] += 1
        own += np.isin(signals, model)
        n_others += len(model) - len(hits)
    return found / len(models), own / len(models), n_others / len(models)
