"""Genotypes, traits and covariates joined by sample ID, with an account of what was left out."""
