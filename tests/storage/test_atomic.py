import errno
import os
import signal
import stat
import struct
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

import knnx
from knnx.storage import atomic_file, require_writable

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs modes, owners and folders' syncs")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "file").write_text("old")
    return tmp_path / "file"


def write(path):
    with atomic_file(path) as stream:
        stream.write(b"new")


def test_a_failure_leaves_the_old_file_and_nothing_else(path):
    with pytest.raises(KeyError), atomic_file(path) as stream:
        stream.write(b"new")
        raise KeyError
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


@posix_only
def test_the_draft_is_private_from_the_start_and_a_link_is_kept(path, monkeypatch):
    def note_mode_then_change(descriptor, mode, change=os.fchmod):
        first_modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        change(descriptor, mode)

    first_modes, link = [], path.with_name("link")
    path.chmod(0o640)
    link.symlink_to(path)
    monkeypatch.setattr(os, "fchmod", note_mode_then_change)
    write(link)
    assert first_modes == [0o600]
    assert link.is_symlink() and path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@posix_only
def test_the_owner_is_kept_or_the_group_gains_nothing(path, monkeypatch):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    os.chown(path, 1234, 5678)
    path.chmod(0o664)
    write(path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
    monkeypatch.setattr(os, "fchown", lambda *_: None)
    write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o644


def give_acl(path, kind="access"):
    """User 1234 may read the file, and its group may not."""
    owner, user, group, mask, others, no_id = 0x01, 0x02, 0x04, 0x10, 0x20, -1
    entries = [(owner, 6, no_id), (user, 4, 1234), (group, 0, no_id), (mask, 4, no_id)]
    acl = struct.pack("<I", 2)
    acl += b"".join(struct.pack("<HHi", *entry) for entry in [*entries, (others, 0, no_id)])
    try:
        os.setxattr(path, f"system.posix_acl_{kind}", acl)
    except (AttributeError, OSError):
        pytest.skip("needs Linux's access control lists")
    return acl


def test_an_access_control_list_is_kept_or_the_file_is_private(path, monkeypatch):
    acl = give_acl(path)
    write(path)
    assert os.getxattr(path, "system.posix_acl_access") == acl
    monkeypatch.setattr(os, "setxattr", lambda *_: None)
    write(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_the_folders_list_does_not_open_a_replaced_file(path):
    path.chmod(0o640)
    give_acl(path.parent, "default")
    write(path)
    assert "system.posix_acl_access" not in os.listxattr(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o640


@posix_only
def test_the_file_and_then_its_folder_are_synced(path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    write(path)
    assert synced == [path.stat().st_ino, path.parent.stat().st_ino]


def test_errors_name_the_file_and_never_the_draft(path, monkeypatch):
    def refuse(name, *_):
        raise OSError(errno.EROFS, "Read-only file system", name)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="Read-only") as caught:
        patch.setattr(os, "open", refuse)
        write(path)
    assert caught.value.filename == str(path)
    monkeypatch.setattr(os, "access", lambda each, mode: not Path(each).is_dir())
    with pytest.raises(PermissionError, match=r"folder is read-only: .*file'$"):
        write(path)


@pytest.mark.parametrize("name", ["SIGHUP" if os.name == "posix" else "SIGBREAK", "SIGTERM"])
def test_a_signal_ends_the_process_and_leaves_no_draft(path, name):
    program = (
        "import signal, sys; from knnx.storage import atomic_file\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"
        f"with atomic_file(sys.argv[1]): signal.raise_signal(signal.{name})"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(knnx.__file__).parents[1])}
    ended = subprocess.run([sys.executable, "-c", program, path], env=environment)
    assert ended.returncode == (-signal.Signals[name] if os.name == "posix" else 3)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "nt", reason="only Windows keeps an open file from being replaced")
def test_a_file_in_use_is_named_as_such(path):
    with path.open(), pytest.raises(PermissionError, match=r"in use, as by Excel.*file'$"):
        require_writable(path)
    with ExitStack() as files, pytest.raises(PermissionError, match="in use"), atomic_file(path):
        files.enter_context(path.open())
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]
    write(path)
    assert path.read_text() == "new"
