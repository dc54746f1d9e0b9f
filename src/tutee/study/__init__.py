"""Studies: arms and sweeps into runs, the workers that make them, and the results folder."""
