"""This package is the full-screen front end, which is built with Textual."""
