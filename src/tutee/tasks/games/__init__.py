"""Board games against a minimax opponent."""
