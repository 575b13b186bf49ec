"""The pages that manage alerts: routes, the delivery log and mutes."""
