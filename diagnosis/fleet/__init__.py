"""What one job adds to the picture of the fleet, and how nodes are judged by many jobs."""
