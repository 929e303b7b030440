"""The driver for a folder of CSV files."""
