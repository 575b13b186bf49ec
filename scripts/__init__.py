"""What the Makefile runs to write the generated docs and to make a release. None of it is in the wheel."""

from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
RELEASED = CHECKOUT / "tests/data/released"  # a folder of samples for each release
