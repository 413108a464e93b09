"""What every stage stands on: parameters, the label tree, the runtime and file storage."""
