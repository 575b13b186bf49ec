"""The job list, and the pages of a job, a run and the status.

Pages are rendered on the server, and everything that a reader selects is in the URL. The views are in jobs.py,
job.py, run.py and status.py, and the JSON that scripts fetch is in timeline.py and logs.py. Each other module prepares
one part of a page.
"""
