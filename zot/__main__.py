"""`python -m zot`."""

from zot.cli.main import main

main()
