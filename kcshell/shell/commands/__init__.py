"""Every command, by name. A new topic's module joins `TOPICS`."""

from kcshell.shell.commands import (
    assertions,
    audits,
    compiling,
    data,
    explaining,
    inputs,
    models,
    properties,
    queries,
    workspace,
)

TOPICS = [
    data.topic,
    models.topic,
    compiling.topic,
    queries.topic,
    inputs.topic,
    explaining.topic,
    properties.topic,
    audits.topic,
    assertions.topic,
    workspace.topic,
]
COMMANDS = {command.name: command for topic in TOPICS for command in topic.commands}
