"""The time tolerances that rules share, in seconds, each with its reason.

A test makes each one a hundred times larger and smaller, and fails if no other test notices. So before you add one, see
whether one of these has the same reason.
"""

# Clocks and delays

# Kubernetes truncates timestamps to whole seconds, so the order of times closer than this is unknown.
STAMP = 1.0
# Between two such timestamps, or two clocks, a smaller lead may not be real.
CLEAR_LEAD = 2.0
# Each kind has its own watch, so a change may reach us this long before the change that caused it.
OUT_OF_STEP = 3.0
# Clocks that we could not check may differ by this much.
UNCHECKED_SKEW = 5.0
# The clock skew between two nodes and the delays of their kubelets, taken together.
CLOCK_TOLERANCE = 10.0
# A change that reached us within this long of its timestamp was seen live.
SEEN_LIVE = 12.0
# A kubelet reports a start or an exit between these lags after its timestamp. Any other lag means a wrong clock.
SHORTEST_LAG = -0.2
LONGEST_LAG = 3.2
# A greater lag means that we were down, and not that a clock is wrong.
LARGEST_SKEW = 120.0
# Time enough for a pod's exit or log to have reached us.
EVIDENCE_DUE = 15.0

# Training processes

# Buffered output is flushed after a traceback, but all within this time.
ONE_FLUSH = 0.1
# Failures this close together belong to one cascade, unless a replica has restarted in between.
CASCADE = 60.0
# The longest usual time from a fatal error or a SIGTERM to the exit. A process that lives longer has survived it.
LONGEST_STOP = 120.0
# Time to fail at a rendezvous, or for Kubernetes to give up on a node.
REGROUPING = 20 * 60.0
# The longest that a victim waits by default: gloo's 30 minutes, plus a margin.
LONGEST_TIMEOUT = 45 * 60.0
# A shorter pause between steps is normal, as for a checkpoint or a new epoch, and is not a stall.
SHORTEST_STALL = 120.0
# A checkpoint that may be written in the background counts as complete once training has gone on for this long.
BACKGROUND_SAVE = 5 * 60.0
# How long slow steps must last to count as a slowdown. Within these bounds, it grows with the job's healthy time.
SLOW_AT_LEAST = 60.0
SLOW_AT_MOST = 10 * 60.0

# Controllers

# What a controller does in one pass, such as deleting pods and giving up, happens within this time.
ONE_PASS = 0.5
# The Job controller acts on a pod's change this much later.
JOB_SYNC_DELAY = 1.0
# KubeRay has removed the cluster of a failed attempt by then.
RAY_TEARDOWN = 60.0
# A controller reacts to an exit, and updates its status, within this time. Kubeflow deletes the pods first.
CONTROLLER_REACTION = 5.0
# A controller that will fail a job over a dead replica does so within this time.
CONTROLLER_GIVING_UP = 60.0
# A controller whose pods are still being refused reports that again within this time.
LONGEST_RETRY = 20 * 60.0

# Nodes

# A node is marked unreachable this long after its last heartbeat.
NODE_GRACE = 45.0
# The taint manager deletes the pods of an unreachable node within this time.
NODE_TOLERATION = 360.0
# A pod that lives this long after its node is back was not harmed.
NODE_SETTLED = 30.0
# A drain may wait this long on disruption budgets and grace periods after it is announced.
DRAIN_NOTICE = 20 * 60.0
# A reclaimed spot node has left the cluster this long after its drain.
SPOT_NOTICE = 5 * 60.0
# A health agent reports a fault within this time. Some check only every five minutes.
POSTING_DELAY = 5 * 60.0
# A broken device stops a job within this time: NCCL's watchdog waits ten minutes by default.
FAULT_TO_FAILURE = 15 * 60.0
# A faulty node is drained or replaced within this time. An older condition may well be stale.
FAULT_TO_REPAIR = 2 * 3600.0

# Outbreaks

# Jobs that one cause takes down fail within this time: NCCL's watchdog waits ten minutes by default.
OUTBREAK_WINDOW = 10 * 60.0
# An outbreak is over after this long without a failure, which outlasts the longest back-off and a slow start.
OUTBREAK_QUIET = 20 * 60.0
# An outbreak is judged afresh after this long. Otherwise an error that has become normal would never end one.
OUTBREAK_LONGEST = 24 * 3600.0
# The normal failure rate is learnt from this long a period, so that it covers every day of the week.
OUTBREAK_BASELINE = 7 * 24 * 3600.0
