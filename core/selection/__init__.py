"""The walk over links."""
