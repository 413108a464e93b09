"""Diagnosis and risk models from a hospital's clinical table and chest films."""
