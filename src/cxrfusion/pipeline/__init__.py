"""A project's layout and parameters, what makes a stage stale, the cache, and where work runs."""
