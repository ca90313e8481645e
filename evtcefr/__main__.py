from evtcefr.cli import main

main()
