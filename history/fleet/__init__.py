"""Narrow rows derived from each verdict, so that questions across jobs are answered in SQL."""
