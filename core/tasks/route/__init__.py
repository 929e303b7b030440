"""The route, which keeps a destination in step with a source."""
