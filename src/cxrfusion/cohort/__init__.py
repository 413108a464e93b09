"""From a description and a raw export to cases."""
