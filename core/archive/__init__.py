"""The files that Besom keeps rows in: their format, their encryption, and undo archives."""
