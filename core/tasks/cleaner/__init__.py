"""The cleaner, which empties tables, files and graphs in order."""
