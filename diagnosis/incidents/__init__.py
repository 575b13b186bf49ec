"""Groups failures into incidents, and finds the first failure of each."""
