"""Pages, live updates, access and the REST API."""
