"""The parts of an undo. Start at `undo.py`, one folder up."""
