"""The parts of a route. Start at `route.py`, one folder up."""
