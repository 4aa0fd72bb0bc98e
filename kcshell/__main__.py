"""`python -m kcshell` is the `kcshell` command."""

from kcshell.shell.cli import main

raise SystemExit(main())
