"""Facts in; incidents, retries and findings out. No Django and no I/O."""
