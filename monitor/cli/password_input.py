"""Takes a password from a terminal or a pipe, and never from an argument, which others could see."""

import getpass
import os
from contextlib import suppress

from monitor.errors import MonitorError

# A job's runner may leave standard input open and never write to it.
STDIN_SECONDS = 3


def given_password() -> str:
    """Empty if none was given."""
    from monitor.desk.passwords import LONGEST, SHORTEST, check_password
    from monitor.service.threads import in_thread

    password = ""
    if os.isatty(0):
        password = getpass.getpass(f"Password, of {SHORTEST} characters or more (Enter to have one made): ")
        if password and password != getpass.getpass("Again: "):
            raise MonitorError("password: the two differ. Run the command again.")
    else:
        # Not by sys.stdin, whose lock a thread that still waits would hold at exit.
        with suppress(OSError):
            sent = in_thread(lambda: os.read(0, 8 * LONGEST), "stdin").result(STDIN_SECONDS)
            password = sent.decode("utf-8-sig", "surrogateescape").partition("\n")[0].removesuffix("\r")
    if password:
        check_password(password)
    return password
