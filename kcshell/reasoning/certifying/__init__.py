"""Evidence for assertions, in the rules that `kcshell-check` verifies. See docs/certificates.md."""
