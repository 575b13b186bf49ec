"""Recordings and saved kubectl output. Only `importing` and `exporting` need Django."""
