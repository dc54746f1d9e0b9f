"""The public names, which join running to analysis."""
