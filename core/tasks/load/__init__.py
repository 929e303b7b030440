"""The load, which writes one table, file or graph from its inputs."""
