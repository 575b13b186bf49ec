"""`firstfault demo`: recorded failures, played through the real pipeline. recordings/ holds what `export` wrote."""
