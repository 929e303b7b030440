"""Everything between queueing a run and its finished log: planning, workers and recovery."""
