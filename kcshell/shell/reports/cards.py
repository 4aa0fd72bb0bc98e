"""Model cards: what each model is, which files it came from, and how well it predicts."""

from collections.abc import Sequence

from kcshell.models.classifier import Classifier
from kcshell.models.evaluation import Evaluation
from kcshell.shell import views
from kcshell.shell.language.script import Statement
from kcshell.shell.output.blocks import Block
from kcshell.shell.reports.rounding import rounded
from kcshell.shell.session import LAST, Reply, Session, unwrapped
from kcshell.shell.transcript import Input, Lineage, ModelCard
from kcshell.shell.views.base import listing
from kcshell.shell.views.messages import Message

_MOST_FEATURES = 200


def trace(session: Session, statement: Statement, command: str, reply: Reply) -> list[int]:
    """Follow a statement that is about to be the next entry. Gives the entries whose bindings it uses."""
    transcript, bindings = session.transcript, session.bindings
    lineages, words = transcript.lineages, [token.text for token in statement]
    target = words[0] if words[1:2] == ["="] else ""
    stems = (word if word in bindings else word.partition(".")[0] for word in words[bool(target) :])
    used = [lineages[stem] for stem in stems if stem in bindings and stem in lineages]
    files = tuple(dict.fromkeys(file for lineage in used for file in lineage.files))
    names = [name for name in (target, LAST) if bindings.get(name) is reply]
    if command == "load":
        files = transcript.loaded
        if isinstance(reply.value, Message):  # a workspace, which binds many names
            names = [name for name, each in bindings.items() if _is_new(session, name, each)]
    for name in names:
        note_binding(session, name, files, len(transcript.entries))
    return sorted({lineage.place for lineage in used if lineage.place is not None})


def _is_new(session: Session, name: str, reply: Reply) -> bool:
    lineage = session.transcript.lineages.get(name)
    return lineage is None or lineage.reply_id != id(reply)


def note_binding(
    session: Session, name: str, files: tuple[Input, ...] = (), place: int | None = None
) -> None:
    """One from Python has no files and no place."""
    transcript, reply = session.transcript, session.bindings[name]
    if isinstance(model := unwrapped(reply.value), Classifier):
        if model not in transcript.carded:
            transcript.carded[model] = len(transcript.cards)
            transcript.cards.append(ModelCard(name, place, _facts(model, session), files, []))
        if (card := transcript.cards[transcript.carded[model]]).name == LAST:
            transcript.cards[transcript.carded[model]] = card._replace(name=name)
    transcript.lineages[name] = Lineage(id(reply), place, files)


def note_evaluation(session: Session, model: object, evaluation: Evaluation, subject: str) -> None:
    """One of a formula goes on no card, whatever models it names."""
    transcript, reply = session.transcript, Reply(evaluation, subject)
    if isinstance(model, Classifier) and model in transcript.carded:
        blocks = views.with_notes(rounded(reply, session), reply)
        transcript.cards[transcript.carded[model]].scores.append((len(transcript.entries), blocks))


def _facts(model: Classifier, session: Session) -> dict[str, Sequence[Block]]:
    kind, *rule = rounded(Reply(model), session)
    if model.points is None and model.threshold is None:
        rule.insert(0, "decides the likeliest label")
    features = listing([feature.name for feature in model.features], _MOST_FEATURES)
    return {"Kind": [kind], "Decision rule": rule, "Features": [features], "Notes": model.notes}
