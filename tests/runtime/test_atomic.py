import errno

import pytest

from exactnets.runtime.atomic import write_atomically


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (tmp_path / "old").write_bytes(b"kept")
    for name in ("old", "new"):
        with pytest.raises(failure), write_atomically(tmp_path / name) as file:
            file.write(b"half")
            raise failure
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old": b"kept"}


def test_permissions_and_links_are_as_with_open(tmp_path):
    plain, new, private, link = (tmp_path / name for name in ("plain", "new", "private", "link"))
    plain.touch()
    private.touch(0o600)
    link.symlink_to(private)
    for path in (new, link):
        with write_atomically(path) as file:
            file.write(b"whole")
    assert new.stat().st_mode == plain.stat().st_mode
    assert link.is_symlink() and private.read_bytes() == b"whole"
    assert private.stat().st_mode & 0o777 == 0o600


def test_a_full_disk_names_the_file(tmp_path):
    with pytest.raises(OSError) as caught, write_atomically(tmp_path / "new"):
        raise OSError(errno.ENOSPC, "No space left on device")
    assert caught.value.filename == str(tmp_path / "new")


@pytest.mark.parametrize("name", ["missing/net.json", "."])
def test_errors_name_the_path_that_was_asked_for(tmp_path, name):
    with pytest.raises(OSError) as caught, write_atomically(tmp_path / name):
        pass
    assert caught.value.filename == str(tmp_path / name)
