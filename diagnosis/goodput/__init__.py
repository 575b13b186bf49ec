"""What a job's GPU time was used for, and what each incident cost.

`attempts` reads the series of steps. `restarts` says which steps survived, `phases` divides the job's history into
periods of one kind, `held` weights those by GPUs, and `accounting` puts the figures on the verdict.
"""
