"""What else could stand in a selected model, and what nearly entered it."""

from dataclasses import dataclass

from mbic_core.arrays import Floats, Indices, Mask


@dataclass(eq=False, frozen=True)
class Proxies:
    """One entry per signal and column that could replace it, the signal itself included.

    Entries are ordered by signal, then by falling weight. A signal's weights are proportional to
    exp(-change / 2) and add up to 1.
    """

    signal: Indices  # the selected column
    index: Indices  # its proxy
    names: list[str]  # the proxy's
    r2: Floats  # their squared correlation
    change: Floats  # in the criterion, if the proxy replaced the signal
    weight: Floats
    tied: Mask  # the change is 0: the data cannot tell the two apart
    in_set: Mask  # among the fewest proxies that hold 95% of the weight, or tied with one


@dataclass(eq=False, frozen=True)
class NearMisses:
    """The columns that came closest to entering, closest first."""

    index: Indices
    names: list[str]
    change: Floats  # in the criterion, if this column alone were added
