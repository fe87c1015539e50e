"""Find the few variables that matter among up to millions, under mBIC, mBIC2 and EBIC."""

from importlib import import_module
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# In a checkout this folder shadows the installed package, which holds the compiled modules.
__path__ = extend_path(__path__, __name__)

if TYPE_CHECKING:
    from mbic_core._criteria import aic as aic
    from mbic_core._criteria import bic as bic
    from mbic_core._criteria import ebic as ebic
    from mbic_core._criteria import mbic as mbic
    from mbic_core._criteria import mbic2 as mbic2
    from mbic_core.calibration.bic import bic_constants as bic_constants
    from mbic_core.calibration.bic import bic_verdict as bic_verdict
    from mbic_core.calibration.bic import laplace_constant as laplace_constant
    from mbic_core.calibration.bic import loglik_bic as loglik_bic
    from mbic_core.calibration.heuristic import diagnose_slope as diagnose_slope
    from mbic_core.calibration.heuristic import slope_heuristic as slope_heuristic
    from mbic_core.conditions import check_conditions as check_conditions
    from mbic_core.errors import InputError as InputError
    from mbic_core.files.genotypes import Genotypes as Genotypes
    from mbic_core.files.genotypes import open_genotypes as open_genotypes
    from mbic_core.plots.evidence import Evidence as Evidence
    from mbic_core.plots.model import plot_loci as plot_loci
    from mbic_core.plots.model import plot_search as plot_search
    from mbic_core.plots.scans import plot_manhattan as plot_manhattan
    from mbic_core.plots.scans import plot_qq as plot_qq
    from mbic_core.resampling import Resampling as Resampling
    from mbic_core.results.conditions import Conditions as Conditions
    from mbic_core.results.fit import Fit as Fit
    from mbic_core.results.scan import Scan as Scan
    from mbic_core.results.sizes import BestBySize as BestBySize
    from mbic_core.scanning import scan as scan
    from mbic_core.scanning import scan_many as scan_many
    from mbic_core.selection import select as select
    from mbic_core.selection import select_many as select_many
    from mbic_core.sizes import best_by_size as best_by_size
    from mbic_core.sources.filters import Filters as Filters
    from mbic_core.writers.report import save_report as save_report
    from mbic_core.writers.weights import save_weights as save_weights

# Each public name loads on first use: SciPy and Arrow cost more to import than a small search.
_HOMES = {
    "aic": "_criteria",
    "bic": "_criteria",
    "mbic": "_criteria",
    "mbic2": "_criteria",
    "ebic": "_criteria",
    "select": "selection",
    "select_many": "selection",
    "scan": "scanning",
    "scan_many": "scanning",
    "Resampling": "resampling",
    "Fit": "results.fit",
    "Scan": "results.scan",
    "Evidence": "plots.evidence",
    "plot_loci": "plots.model",
    "plot_search": "plots.model",
    "plot_manhattan": "plots.scans",
    "plot_qq": "plots.scans",
    "save_report": "writers.report",
    "save_weights": "writers.weights",
    "Filters": "sources.filters",
    "InputError": "errors",
    "bic_constants": "calibration.bic",
    "bic_verdict": "calibration.bic",
    "laplace_constant": "calibration.bic",
    "loglik_bic": "calibration.bic",
    "diagnose_slope": "calibration.heuristic",
    "slope_heuristic": "calibration.heuristic",
    "best_by_size": "sizes",
    "BestBySize": "results.sizes",
    "check_conditions": "conditions",
    "Conditions": "results.conditions",
    "Genotypes": "files.genotypes",
    "open_genotypes": "files.genotypes",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
