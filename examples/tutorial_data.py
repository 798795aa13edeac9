"""Run `cliquekit demo`, which writes a tutorial's data into the working folder."""

import sys

from cliquekit.cli import main

sys.argv.insert(1, "demo")
main()
