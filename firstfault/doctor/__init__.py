"""The checks of `firstfault doctor`. None of them migrates, sends an alert, or writes to a cluster or a bucket."""
