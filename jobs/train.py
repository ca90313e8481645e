"""ray job submit --working-dir . -- python jobs/train.py ARGUMENTS, with those of `evtcefr train`."""

import sys

from evtcefr.cli import main

main(["train", *sys.argv[1:]])
