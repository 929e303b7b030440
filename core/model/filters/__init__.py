"""The filter language: its tree, its parser, and edits to it."""
