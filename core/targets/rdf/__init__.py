"""Knowledge graphs: in a file, or behind a SPARQL endpoint."""
