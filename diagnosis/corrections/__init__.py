"""A person's correction of what failed first in an incident, which outranks our diagnosis.

A correction is an attachment of its job, so it is one of the facts and every later diagnosis reads it again. `records`
is what is stored, `matching` finds its incident, and `applying` rewrites that incident. `amending` does so in a saved
verdict whose evidence has expired.
"""
