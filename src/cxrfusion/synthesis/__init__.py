"""Synthetic and resampled training cases, and measures of their quality."""
