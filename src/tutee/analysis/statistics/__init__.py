"""One number for each run, and tests on those numbers."""
