"""What agents are scored on, and how it changes."""
