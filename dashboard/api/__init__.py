"""The REST API, under /api/v1/.

Each route is an `Endpoint` that returns msgspec structs. The docstrings of routes and structs are published in
docs/openapi.yaml, so write them for the API's users, and regenerate that file after a change.
"""
