"""One run: its settings, its state and the generation loop."""
