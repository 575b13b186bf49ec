"""Lists and watches a cluster, and stores what it sees."""
