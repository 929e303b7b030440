"""This package holds the widgets that screens and dialogs share."""
