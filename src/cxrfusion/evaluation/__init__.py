"""Statistics of cohorts and of predictions."""
