"""Every command, by name. A new topic's module joins `TOPICS`."""

from kcshell.shell.commands import assertions, compiling, data, inputs, models, queries, workspace

TOPICS = [
    data.topic,
    models.topic,
    compiling.topic,
    queries.topic,
    inputs.topic,
    assertions.topic,
    workspace.topic,
]
COMMANDS = {command.name: command for topic in TOPICS for command in topic.commands}
