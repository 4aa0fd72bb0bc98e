"""The entry point of `kcshell` and `python -m kcshell`. It is ready for Ctrl-C before it imports the rest."""

import os
import signal


def main() -> int:
    # An extension module that is being imported may turn a KeyboardInterrupt into another error, or lose it.
    handler = signal.signal(signal.SIGINT, lambda *_: os._exit(128 + signal.SIGINT))
    from kcshell.shell import cli

    signal.signal(signal.SIGINT, handler)
    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())
