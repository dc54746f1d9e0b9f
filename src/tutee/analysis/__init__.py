"""Statistics, figures, the report and exports. Reads results, and never makes a run."""
