from stat import S_IMODE

from firstfault import data_folder


def test_only_its_owner_can_read_the_folder_and_the_key(tmp_path):
    data_folder.secret_key(home := tmp_path / "home")
    assert {path.name: S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")} == {
        home.name: 0o700,
        "secret-key": 0o600,
    }
