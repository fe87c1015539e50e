"""What the figures of a fit have in common."""

from textwrap import fill
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Pairs alternate between chromosomes. All stay distinct under the common colour blindnesses.
BEFORE = "#27567f", "#86aed1"
AFTER = "#6b7280", "#b4b9c2"
SIGNAL = "#d9480f"
LIKENESS = "#cfd4da", "#5fb3c9", "#2563a8", "#0b1f4b"  # from r2 = 0 to 1
LOG_P = "\N{MINUS SIGN}log₁₀ p"


def plain(axes: "Axes", title: str, size: float = 11) -> None:
    """No box, and a title that is never read as mathematics."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(labelsize=9)
    axes.set_title(title, loc="left", fontsize=size, parse_math=False)


def short(name: str, limit: int) -> str:
    name = " ".join(name.split())
    return name if len(name) <= limit else name[: limit - 1] + "…"


def note_caveat(figure: "Figure", caveat: str) -> None:
    if caveat:
        figure.supxlabel(fill(caveat, int(14 * figure.get_figwidth())), fontsize=8.5, color="0.3")
