"""`tutee lab`: a page on which to watch culture at work."""
