"""The ``radonfit`` command."""

import signal
import sys

from ._native import run_command


def main() -> int:
    """Run the command, and return its exit status."""
    # Ctrl-C ends the process at once. That is safe, since files are replaced atomically.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
