"""A laboratory for cultural learning in evolving neural networks."""
