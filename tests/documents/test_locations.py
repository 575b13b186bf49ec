import pytest

from ingest.documents.locations import Refused, allow

ALLOWED = ["s3://bucket/flyte/", "gs://whole", "abfs://box@account.dfs.core.windows.net/flyte", "/mnt/flyte"]


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("s3://bucket/flyte/n0/data/0", "flyte/n0/data/0"),
        ("s3://bucket/flyte", "flyte"),
        ("s3a://bucket/flyte//n0/", "flyte/n0"),
        ("gs://whole/any/..thing", "any/..thing"),
        ("abfss://box@account.dfs.core.windows.net/flyte/n0", "flyte/n0"),
        ("/mnt/flyte/n0", "mnt/flyte/n0"),
        ("file:///mnt/flyte/n0", "mnt/flyte/n0"),
    ],
)
def test_a_prefix_below_an_allowed_location_is_read(url, parts):
    assert "/".join(allow(url, ALLOWED)[0].parts) == parts


@pytest.mark.parametrize(
    "url",
    [
        "s3://bucket",
        "s3://bucket/other",
        "s3://bucket/flyte-other/n0",
        "s3://bucket-other/flyte/n0",
        "s3://bucket@other/flyte/n0",
        "gs://whole-other/n0",
        "gs://bucket/flyte/n0",
        "abfs://box@other.dfs.core.windows.net/flyte/n0",
        "/mnt/flyte-other",
    ],
)
def test_a_prefix_elsewhere_is_refused_with_the_name_of_the_setting(url):
    with pytest.raises(Refused, match="not below a location in FIRSTFAULT_ERROR_LOCATIONS"):
        allow(url, ALLOWED)


@pytest.mark.parametrize(
    "url",
    [
        "s3://bucket/flyte/../other",
        "s3://bucket/flyte/..",
        "s3://bucket/flyte/%2e%2e/other",
        "s3://bucket/flyte/..%2Fother",
        "s3://bucket/flyte/..\\other",
        "s3://bucket/flyte/a?prefix=other",
        "s3://bucket/flyte/a\0",
        "s3://bucket/flyte/" + "a" * 600,
        "/mnt/flyte/./../other",
        "file://host/mnt/flyte/n0",
        "mnt/flyte/n0",
        "https://bucket/flyte/n0",
        "s3:///flyte",
    ],
)
def test_a_prefix_that_could_mean_something_else_is_refused(url):
    with pytest.raises(Refused, match="not a plain path"):
        allow(url, [*ALLOWED, url])


def test_an_entry_that_is_no_location_allows_nothing_and_is_pointed_out():
    with pytest.raises(Refused, match="One of its entries is not a URL"):
        allow("s3://bucket/flyte", ["bucket/flyte"])
