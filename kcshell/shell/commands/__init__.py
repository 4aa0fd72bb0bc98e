"""Every command, and every Python function that is one, by name. A new topic's module joins `TOPICS`."""

from kcshell.shell.commands import (
    assertions,
    attributions,
    changing,
    compiling,
    data,
    explaining,
    fairness,
    inference,
    inputs,
    models,
    pictures,
    predicting,
    properties,
    queries,
    same_decision,
    session,
    structure_learning,
    structure_posterior,
)

TOPICS = [
    data.topic,
    models.topic,
    structure_learning.topic,
    predicting.topic,
    compiling.topic,
    queries.topic,
    inputs.topic,
    inference.topic,
    explaining.topic,
    changing.topic,
    same_decision.topic,
    properties.topic,
    attributions.topic,
    fairness.topic,
    structure_posterior.topic,
    assertions.topic,
    pictures.topic,
    session.topic,
]
FUNCTIONS = {name: function for topic in TOPICS for name, function in topic.functions.items()}
COMMANDS = {command.name: command for topic in TOPICS for command in topic.commands}
