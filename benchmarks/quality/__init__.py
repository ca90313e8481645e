"""How well models agree with people on public data. docs/quality.md gives the commands and the figures.

Each module is a command. A run that is there already is resumed or reused, so any of them can be repeated.
"""
