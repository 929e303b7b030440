"""The kinds of task. Each checks and plans, and then executes that same plan."""
