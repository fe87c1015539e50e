"""Figures. They need matplotlib, which the extra `plot` installs."""

from typing import TYPE_CHECKING

from mbic_core.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> "Figure":
    """A figure of that many inches. It is made without pyplot, so it needs no display."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InputError("Plots need matplotlib: pip install 'mbic-core[plot]'") from None
    return Figure(figsize=(width, height), dpi=150, layout="constrained")
