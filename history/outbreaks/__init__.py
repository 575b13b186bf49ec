"""Groups similar failures of different jobs into outbreaks.

`writing` copies each verdict's failures and queues a change, `regrouping` groups them in the background, and `reading`
limits the result to what a viewer may see.
"""
