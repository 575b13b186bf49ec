"""Real servers and the helpers that drive them. The top of tests/conftest.py says how to use them."""
