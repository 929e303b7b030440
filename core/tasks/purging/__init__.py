"""The parts of a purge. Start at `purge.py`, one folder up."""
