"""python -m tests.checker --alterations 10000 --seed 1, or --large 20"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.checker.large import run_large
from tests.checker.trials import SHARES, run_alterations


def table(tally):
    rows = [["altered", "files", "right", "wrong", "malformed", "exit 0", "exit 1", "exit 2", "exit 3"]]
    for part in [*SHARES, "all"]:
        own = [key for key in tally.elements() if part in (key[0], "all")]
        counts = Counter(value for _, found, status, _ in own for value in (found, status))
        rows.append([part, len(own), *(counts[key] for key in ("right", "wrong", "malformed", 0, 1, 2, 3))])
    return "\n".join(f"{name:<12}" + "".join(f"{n:>10}" for n in row) for name, *row in rows)


def main():
    parser = argparse.ArgumentParser(description="Test the certificate checker. A failure is a traceback.")
    parser.add_argument("--alterations", type=int, default=0, help="altered certificates of small models")
    parser.add_argument("--large", type=int, default=0, help="scripts about models of 60 to 1,000 features")
    parser.add_argument(
        "--seed", type=int, default=0, help="of the first script; the others count up from it"
    )
    options, folder, lines = parser.parse_args(), Path(tempfile.mkdtemp(prefix="kcshell-check-")), []
    if options.alterations:
        tally = run_alterations(options.alterations, options.seed, folder)
        unread = sum(n for (_, found, _, vouched), n in tally.items() if found == "malformed" and vouched)
        lines += [
            table(tally),
            f"No wrong outcome was vouched for. Of the malformed, {unread} were shown without the bad part.",
        ]
    claims = sum((run_large(options.seed + i, folder) for i in range(options.large)), Counter())
    lines += [f"{count:>6} {outcome}: {evidence}" for (outcome, evidence), count in claims.most_common()]
    sys.stdout.write("".join(f"{line}\n" for line in lines))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
