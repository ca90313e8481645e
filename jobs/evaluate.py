"""ray job submit --working-dir . -- python jobs/evaluate.py ARGUMENTS, with those of `evtcefr evaluate`."""

import sys

from evtcefr.cli import main

main(["evaluate", *sys.argv[1:]])
