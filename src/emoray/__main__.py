"""`python -m emoray`."""

from emoray.cli.main import main

main()
