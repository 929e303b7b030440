"""The workspace's own database: definitions and runs."""
