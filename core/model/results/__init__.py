"""What Besom reports: plans, runs, notices, and the state of a workspace."""
