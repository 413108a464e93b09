"""The methods. Each module here is an approach, with the section of params.yaml that has its name."""
