"""Figures, and the series that `dvc plots` draws."""
