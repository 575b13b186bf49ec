"""Pages and API routes for people's corrections of verdicts, and their notes on errors."""
