"""Each module here migrates the store to one version."""
