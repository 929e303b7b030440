"""Exports and imports of packages."""
