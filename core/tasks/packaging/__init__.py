"""The parts of exports and imports."""
