"""Wording that the command and the app share, so that both say the same."""
