"""What users define: targets, processes, their tasks, and packages."""
