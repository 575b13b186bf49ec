"""Fetches logs before they are gone."""
