"""Saved agents: their arrays, their JSON files, and their predictions."""
