"""Graphs and spectra on a user's own points."""
