"""What a log says about why its process ended."""
