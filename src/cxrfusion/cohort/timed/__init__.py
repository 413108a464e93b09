"""Timed measurements, summarised for each case within a window about its time."""
