"""The entry point of `kcshell` and `python -m kcshell`. It is ready for Ctrl-C before it imports the rest."""

import gc
import os
import signal
import sys

_INTERRUPTED = 128 + signal.SIGINT
_OUT_OF_MEMORY = 3
_YOUNG_OBJECTS = 50_000
"""Made between two runs of the cycle collector. At Python's 700, it keeps walking over modules."""


def _leave(*_: object) -> None:
    os._exit(_INTERRUPTED)


class _DdWithoutNetworkx:
    """dd imports networkx if it can, which takes ten times as long as dd, for an export that we never use."""

    def find_spec(self, name: str, *_: object) -> None:
        if name == "networkx" and "dd" in sys.modules and not hasattr(sys.modules["dd"], "BDD"):
            raise ModuleNotFoundError(name)


def main() -> int:
    signal.signal(signal.SIGINT, _leave)
    from kcshell.machine import LEAST_ADDRESS_SPACE, ulimits

    if any(limit < LEAST_ADDRESS_SPACE for limit in ulimits()):
        sys.stderr.write(f"error: kcshell needs {LEAST_ADDRESS_SPACE >> 20} MB to start; raise its ulimit\n")
        return _OUT_OF_MEMORY
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "32768")  # in KB; pyarrow would set 1 GB aside at a time
    sys.meta_path.insert(0, _DdWithoutNetworkx())
    gc.disable()  # modules are no garbage, and looking for some among them slows the start and the exit
    from kcshell.shell import cli, interrupts

    gc.freeze()
    gc.set_threshold(_YOUNG_OBJECTS)
    gc.enable()
    try:
        interrupts.install()
        return cli.main()
    except KeyboardInterrupt:  # outside any statement
        return _INTERRUPTED
    finally:
        signal.signal(signal.SIGINT, _leave)
        gc.freeze()


if __name__ == "__main__":
    raise SystemExit(main())
