"""The results folder: writing it, reading it, and deciding what may be added."""
