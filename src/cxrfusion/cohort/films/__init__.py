"""Reading films, and pairing them with rows."""
