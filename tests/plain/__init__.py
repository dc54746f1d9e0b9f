"""Slow, obvious versions of the kernels, one agent at a time, and material to compare them on."""
