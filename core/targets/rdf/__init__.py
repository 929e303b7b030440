"""The drivers for knowledge graphs, which are in an RDF file or behind a SPARQL endpoint."""
