"""`python -m rocmtest`."""

from rocmtest.cli import main

main()
