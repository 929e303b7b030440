"""From a queued run to its log."""
