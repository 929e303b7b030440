"""Encryption, and the file format for rows."""
