"""Alert rules, the outbox and Slack."""
