"""The entry point of `kcshell` and `python -m kcshell`. It is ready for Ctrl-C before it imports the rest."""

import gc
import os
import signal


def main() -> int:
    # An extension module that is being imported may turn a KeyboardInterrupt into another error, or lose it.
    handler = signal.signal(signal.SIGINT, lambda *_: os._exit(128 + signal.SIGINT))
    gc.disable()  # modules are no garbage, and looking for some among them slows the start and the exit
    from kcshell.shell import cli

    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGINT, handler)
    return cli.main()


if __name__ == "__main__":
    raise SystemExit(main())
