import pytest

from firstfault.serving import _welcome


@pytest.mark.parametrize(("host", "printed"), [("127.0.0.1", True), ("0.0.0.0", False), ("::", False)])
def test_a_deployments_log_gets_no_link_that_signs_in(db, capsys, host, printed):
    assert ("/sign-in/link/" in _welcome(host, "http://localhost")) is printed
