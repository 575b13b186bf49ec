"""Turns a job's facts into a verdict: its incidents, retries and findings. No Django and no I/O.

Start at `diagnose.diagnose`. Its input is defined in `facts.py` and its output in `verdict.py`. In between, detectors
turn facts into signals, the signals are grouped into incidents, and named rules (`rulebook.py`) choose the first
failure of each. docs/contributing/architecture.md describes the stages.
"""
