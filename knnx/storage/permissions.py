"""Give a new file the permissions of the one that it replaces, or fewer. POSIX only."""

import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

ACL = "system.posix_acl_access"  # where Linux keeps a file's access control list


def copy_permissions(old: Path, descriptor: int) -> None:
    """The new file must start out private. Then no one gains access, not even for a moment."""
    status, acl = old.stat(), _acl_of(old)
    # Only root may give a file away, and only a member of a group may give it to that group.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(OSError):
            os.fchown(descriptor, owner, group)
    has_same_group = os.fstat(descriptor).st_gid == status.st_gid
    # With a list, the group's bits only cap its entries. The new file may have its folder's list.
    _set_acl(descriptor, acl if has_same_group else None)
    mode = stat.S_IMODE(status.st_mode)
    if _acl_of(descriptor) != acl:
        mode &= stat.S_IRWXU
    elif not has_same_group:  # Some users move into the group, and some out of it.
        shared = (mode >> 3) & mode & stat.S_IRWXO
        mode = (mode & stat.S_IRWXU) | (shared << 3) | shared
    with suppress(OSError):  # FAT and some network drives have no modes
        os.fchmod(descriptor, mode)


def _acl_of(file: Path | int) -> bytes | None:
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(file, ACL)
    return None


def _set_acl(descriptor: int, acl: bytes | None) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            if acl is None:
                os.removexattr(descriptor, ACL)
            else:
                os.setxattr(descriptor, ACL, acl)
