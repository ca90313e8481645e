from evtcefr.cli import run

run()
