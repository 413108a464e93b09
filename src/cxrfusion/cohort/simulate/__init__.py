"""The simulated cohort: patients, their films, and an untidy export of both."""
