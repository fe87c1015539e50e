"""Purity and allele counts of a tumour from segment means: the mixture of Keribin (2019)."""

from mbic_core.tumor.fitting import MODELS, fit
from mbic_core.tumor.identifiability import Alias
from mbic_core.tumor.result import TumorFit
from mbic_core.tumor.selection import SELECTORS
from mbic_core.tumor.simulation import simulate

__all__ = ["MODELS", "SELECTORS", "Alias", "TumorFit", "fit", "simulate"]
