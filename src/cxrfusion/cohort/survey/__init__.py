"""Guessing what each file and column of a new cohort is."""
