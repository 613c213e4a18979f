"""A scheduler that gives all runs of a task one conversation."""
