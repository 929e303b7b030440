"""This package holds the modal dialogs, and the functions that lead through several of them."""
