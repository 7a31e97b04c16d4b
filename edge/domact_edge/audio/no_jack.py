"""PortAudio always looks for JACK, whose library then leaves a database folder in /dev/shm."""

import ctypes

SET_NO_NEW_PRIVS = 38
CREATE_RULESET, RESTRICT_SELF = 444, 446  # Landlock's calls; the same on every processor
MAKE_DIR = 1 << 7


def forbid_new_folders() -> None:
    """For this process. A JACK that is in use has made its folder already, and so still works.

    On a kernel without Landlock this does nothing, and the unit hides /dev/shm instead.
    """
    libc, handled = ctypes.CDLL(None), ctypes.c_uint64(MAKE_DIR)
    size = ctypes.c_size_t(ctypes.sizeof(handled))
    if (ruleset := libc.syscall(CREATE_RULESET, ctypes.byref(handled), size, 0)) >= 0:
        libc.prctl(SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        libc.syscall(RESTRICT_SELF, ruleset, 0)
