"""The fleet: suspect nodes, lost GPU hours, evictions and recurring errors, as pages, API routes and CSV."""
