"""A script as it is being written: what its names mean, and how its statements turned out."""

from collections import Counter
from contextlib import contextmanager

from tests.scripts.classifiers import Model

ERROR, FAILED, SPENT = 2, 1, 3
AMPLE, ROOMY = (60, "4GB"), (1, "4GB")
"""The budgets of statements that must succeed, and of queries that are not meant to be short of any."""

OUTCOMES = ("exact", "interval", "unmet", "unknown", "no answer", "refused")


class Script:
    """`bindings` holds the enumerated twin of each value, and `tally` counts (command, outcome) pairs."""

    def __init__(self, shell, grid, random):
        self.shell, self.grid, self.random = shell, grid, random
        self.bindings, self.assumptions, self.eps, self.saved = {}, [], 0.01, None
        self.budget, self.record, self.tally = AMPLE, None, Counter()
        self.favoured, self.guest = (), None

    def favourites(self, kind):
        """Mostly, the bindings of this kind that have a `favoured` name."""
        found = [(name, value) for name, value in self.bound(kind) if name in self.favoured]
        return found if found and self.chance(0.75) else []

    def bound(self, kind):
        return [(name, value) for name, value in self.bindings.items() if isinstance(value, kind)]

    def pick(self, kind):
        return self.random.choice(self.bound(kind))

    def model(self):
        return self.guest or self.random.choice(self.favourites(Model) or self.bound(Model))

    def bind_model(self, name, model):
        """A feature's name means that of the latest model, which must know all of its values."""
        self.bindings[name] = model
        if model.lacking:
            self.do("base = base")

    def chance(self, probability):
        return self.random.random() < probability

    def some(self, names, most):
        return self.random.sample(sorted(names), self.random.randint(1, min(most, len(names))))

    def write(self, suffix, text):
        """A new file beside the script."""
        name = f"line{len(self.shell.lines)}.{suffix}"
        (self.shell.folder / name).write_text(text)
        return name

    def limit(self, seconds, memory):
        if seconds != self.budget[0]:
            self.do(f"set timeout {seconds}")
        if memory != self.budget[1]:
            self.do(f"set memory {memory}")
        self.budget = seconds, memory

    def do(self, line):
        """Run a statement that must succeed. It may repeat an earlier answer that was not met."""
        self.record, status = self.shell.run(line)
        assert status == SPENT * (self.record.get("met") is False), f"exit status {status}"
        return self.record

    def prepare(self, line):
        """As `do`, for a statement that needs its budget."""
        self.limit(*AMPLE)
        return self.do(line)

    def ask(self, line, refused=False):
        """The answer to check, or None if there rightly is none. A spent budget may hide a refusal.

        If `refused` is None, the caller judges whether an error is right.
        """
        refused = refused if refused is None else bool(refused)
        self.record, status = record, _ = self.shell.run(line)
        outcome = _outcome(record, status)
        self.tally[record["command"], outcome] += 1
        if status == SPENT and self.budget in (AMPLE, ROOMY):
            assert self.shell.seconds > ROOMY[0] / 20, "it gave up before its budget was spent"
        assert "a fault in kcshell" not in record.get("error", ""), "a traceback"
        if "error" in record:
            assert status == SPENT or (refused is not False and status == ERROR), (
                "an error, where there is an answer"
            )
            return None
        failed = record["command"] == "assert" and record["verdict"] == "fails"
        assert status == (FAILED if failed else SPENT * (outcome in ("unmet", "unknown"))), (
            f"exit status {status}"
        )
        # A table may have its witness, and then run out of time before the row that is an error.
        cut_short = record.get("witness") and "distances" in record and "budget" in str(record.get("notes"))
        assert not refused or status == SPENT or cut_short, "an answer, where there should be an error"
        return None if refused else record


@contextmanager
def kept_on_failure(script, options):
    """After a wrong answer, write `script.kc` and say how to repeat it."""
    try:
        yield
    except Exception as error:
        shell = script.shell
        (shell.folder / "script.kc").write_text("\n".join(shell.lines) + "\n")
        error.add_note(f"statement: {shell.lines[-1]}\nanswer: {str(script.record)[:1500]}")
        error.add_note(f"budget {script.budget}, assuming {[a.text for a in script.assumptions]}")
        error.add_note(f"to run it again: python -m tests.scripts {options} --answers 1")
        raise


def _outcome(record, status):
    if "error" in record:
        return "no answer" if status == SPENT else "refused"
    if record.get("verdict") == "unknown":
        return "unknown"
    return "unmet" if record.get("met") is False else "interval" if record.get("exact") is False else "exact"
