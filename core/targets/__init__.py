"""The drivers. All that differs between databases is here."""
