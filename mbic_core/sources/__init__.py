"""Candidate columns, whatever their storage, behind the one interface that a search needs."""
