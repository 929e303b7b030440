"""The full screens of the app. Each one is a `Page`, and Home leads to all the others."""
