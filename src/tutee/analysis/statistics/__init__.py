"""Paired tests, and the comparison of arms."""
