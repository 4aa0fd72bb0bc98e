"""One function per command, with the shell's defaults. `kcshell` exports them, and the shell calls them."""
