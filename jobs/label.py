"""ray job submit --working-dir . -- python jobs/label.py ARGUMENTS, with those of `evtcefr label`."""

import sys

from evtcefr.cli import main

main(["label", *sys.argv[1:]])
