"""The stored history: writing facts, reading them back, and keeping verdicts current."""
