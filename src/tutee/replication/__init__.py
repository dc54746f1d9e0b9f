"""The published experiments and their claims, as data."""
