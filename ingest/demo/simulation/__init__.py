"""Makes up a GPU cluster and four weeks of its jobs, for the demo.

It writes only what a cluster would show: Kubernetes objects and container logs. Every verdict, finding and figure is
then worked out from those, as for a real cluster. All choices are seeded, and all times count back from the start.

`scenario.py` says what happens. The other modules say what a node, a job, a failure and a log look like.
"""
