"""Tests of the certificate checker, and of kcshell by the checker."""
