"""One contract, and one package for each approach that fulfils it."""
