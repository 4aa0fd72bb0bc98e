"""The certificate of a run: every assertion as a claim, and one more for whatever may have skipped others."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from kcshell.budget import Budget, clock
from kcshell.errors import KcshellError
from kcshell.formats import files
from kcshell.models.classifier import Classifier
from kcshell.models.network import Network
from kcshell.reasoning.certifying import claims
from kcshell.reasoning.certifying.models import Json, Model, Names
from kcshell.reasoning.results import Verdict
from kcshell.shell.output.numbers import plural
from kcshell.shell.session import Reply, Session
from kcshell.shell.transcript import CERTIFIED, UNCERTIFIED
from kcshell.shell.views.python import reply_of

LEAST_SECONDS = 5.0

_UNFINISHED = claims.unsupported("the run finishes", "kcshell is still running, or was killed")
_OPENING = json.dumps(claims.HEADER).encode().partition(b",")[0]


class Certifier:
    """Follows a session from now on. Until `finish`, the file says that the run is unfinished.

    It may take as long as the statements did, or `LEAST_SECONDS`, or a timeout that the script set.
    """

    def __init__(self, session: Session, path: Path, rows: bool = False) -> None:
        save([_UNFINISHED], path)
        self._session, self._path, self._rows = session, path, rows
        self._names = Names(self._title)
        self._sources = WeakKeyDictionary[Model, bytes]()
        self._pending: dict[int, claims.Stated] = {}
        self._claims: dict[int, Json] = {}
        self._first, self._started, self._spent = len(session.transcript.entries), clock(), 0.0
        session.transcript.follower = self

    def _title(self, model: Model) -> str:
        """A model that decides a partial instance is named after the whole one."""
        titles = self._session.titles
        if isinstance(model, Classifier) and model.is_generative and model not in titles:
            read = {feature.name for feature in model.features}
            for whole, title in titles.items():
                if isinstance(whole, Classifier) and whole.is_generative and whole.network is model.network:
                    lacking = [feature.name for feature in whole.features if feature.name not in read]
                    if whole.threshold == model.threshold and len(read) + len(lacking) == len(whole.features):
                        return f"{title} without {', '.join(lacking)}" if lacking else title
        return self._session.name_of(model)

    def note(self, command: str, reply: Reply) -> None:
        transcript, value = self._session.transcript, reply.value
        if command == "assert" and isinstance(value, Verdict):
            self._pending[len(transcript.entries) - 1] = stated(value, reply.subject)
        elif command == "load" and isinstance(value, Network | Classifier):
            path, _, digest = transcript.loaded[0]
            readable = ".bif" if isinstance(value, Network) else ".csv" if value.points is not None else None
            data = path.read_bytes() if path.suffix.lower() == readable and path.is_file() else b""
            if data and hashlib.sha256(data).hexdigest() == digest:
                self._sources[value] = data

    def settle(self, seconds: float | None = None) -> None:
        """Find the evidence for the assertions so far, and mark their findings."""
        began = clock()
        if seconds is None:
            ran = began - self._started - self._spent
            seconds = max(ran - self._spent, LEAST_SECONDS, self._session.timeout or 0)
        budget = Budget(seconds, self._session.memory)
        found = claims.certified([*self._pending.values()], self._names, budget, self._rows)
        self._claims.update(zip(self._pending, found, strict=True))
        self._pending.clear()
        self._mark_findings()
        self._spent += clock() - began

    def _mark_findings(self) -> None:
        entries = self._session.transcript.entries
        for place, claim in self._claims.items():
            finding = entries[place].finding
            assert finding
            marks = [mark for mark in finding.marks if mark not in (CERTIFIED, UNCERTIFIED)]
            marks.append(UNCERTIFIED if claim["evidence"] is None else CERTIFIED)
            marked = finding._replace(marks=marks, uncertified=claim.get("reason", ""))
            entries[place] = entries[place]._replace(finding=marked)

    def finish(self, *, broken: bool = False, hurried: bool = False) -> list[str]:
        """Write the file, and say what it holds. If `hurried`, no more proofs are sought.

        Errors are not quoted, since they may show data or paths.
        """
        transcript = self._session.transcript
        transcript.follower = None
        self.settle(0 if hurried else None)
        listed = []
        for place, entry in enumerate(transcript.entries[self._first :], self._first):
            if place in self._claims:
                listed.append(self._claims[place])
            elif entry.finding:
                reason = "the assertion ended in an error"
                listed.append(claims.unsupported(entry.finding.claim, reason, name=entry.finding.name))
            else:
                broken |= entry.result == "error"
        if broken:
            reason = "a statement was interrupted or ended in an error, so assertions may be missing"
            listed.append(claims.unsupported("the run finishes", reason))
        save(listed, self._path, self._names, self._sources)
        self._mark_findings()  # a claim may have been too large to keep
        return summary(listed, self._path)


def save_verdicts(verdicts: Sequence[object], path: Path, budget: Budget, rows: bool) -> int:
    """Verdicts from Python, each of which counts as asserted. Gives the number that have evidence."""
    save([_UNFINISHED], path)
    asserted, names = [], Names()
    for verdict in verdicts:
        if not isinstance(verdict, Verdict):
            raise KcshellError(
                f"`verdicts` must be verdicts, such as those of `valid`, not {type(verdict).__name__}"
            )
        asserted.append(stated(verdict, reply_of(verdict).subject))
    listed = claims.certified(asserted, names, budget, rows)
    save(listed, path, names)
    return sum(claim["evidence"] is not None for claim in listed)


def stated(verdict: Verdict, text: str) -> claims.Stated:
    return claims.Stated(text, getattr(verdict, "name", ""), verdict, getattr(verdict, "relation", None))


def summary(listed: Sequence[Json], path: Path) -> list[str]:
    lacking = [claim for claim in listed if claim["evidence"] is None]
    head = f"{path}: evidence for {len(listed) - len(lacking):,} of {plural(len(listed), 'claim')}"
    lines = (f"  no evidence: {claim['name'] or claim['text']} ({claim['reason']})" for claim in lacking)
    return [head, *lines]


def save(
    listed: Sequence[Json],
    path: Path,
    names: Names | None = None,
    sources: WeakKeyDictionary[Model, bytes] | None = None,
) -> None:
    """Replace an earlier certificate or an empty file at once, or leave it as it was."""
    data = claims.encoded(listed, names, sources)
    files.replace_own(path, data, _is_certificate, "certificate", "give the certificate")


def _is_certificate(path: Path) -> bool:
    with path.open("rb") as file:
        return _OPENING[1:] in file.read(200)
