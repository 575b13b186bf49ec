"""A log's summary keeps the names that it was stored under, and those that release 0.1 gave its fields."""

import msgspec

from diagnosis.logs.summary import FailedAttempt, LoggedError, Summary

ERROR = LoggedError("cause", "network", "No route to host", 3, ambiguous=True)
SUMMARY = Summary(failed_attempts=(FailedAttempt(ERROR),), trailing_error=ERROR)


def test_renamed_fields_are_stored_under_their_old_names():
    error = {"role": "cause", "category": "network", "message": "No route to host", "line": 3, "doubtful": True}
    stored = {"rounds": [{"clue": error}], "last_words": error}
    assert msgspec.json.decode(msgspec.json.encode(SUMMARY)) == stored
    assert msgspec.convert(stored, Summary) == SUMMARY


def test_the_names_of_release_0_1_can_still_be_read():
    assert SUMMARY.rounds[0].clue == ERROR
    assert ERROR.doubtful is True
