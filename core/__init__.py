"""Everything Besom does, with no terminal: synchronous, and silent."""
