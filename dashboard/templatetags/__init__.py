"""Template filters and tags. `pages` has the general ones, and each other module serves one feature."""
