"""The store is the workspace's own database. It holds definitions, runs, notices and people."""
