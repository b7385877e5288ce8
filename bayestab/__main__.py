"""`python -m bayestab` is the `bayestab` command."""

from bayestab.cli import main

main()
