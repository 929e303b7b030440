"""The undo, which puts back what a run removed."""
