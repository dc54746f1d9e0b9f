"""What every kernel is built from: the compiler wrapper, vectors and random numbers."""
