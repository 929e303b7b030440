"""The guard, which makes a conspicuous cleanup wait until a person releases it."""
