"""Folds, film enhancement, and the table's imputation, scaling and PCA."""
