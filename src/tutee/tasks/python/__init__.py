"""A user's Python class as a task."""
