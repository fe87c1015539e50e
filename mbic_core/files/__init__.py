"""Readers of genotype files and tables."""
