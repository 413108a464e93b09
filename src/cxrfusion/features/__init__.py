"""What is computed once per film, whatever the label or fold."""
