"""The purge, which deletes old rows with all that belongs to them."""
