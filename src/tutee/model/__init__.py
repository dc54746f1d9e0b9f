"""Genomes, networks, evolution, culture and diversity, for any task."""
