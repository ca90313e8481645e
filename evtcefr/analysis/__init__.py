"""From labels to findings: a folder for each command, which ends in a summary, tables and a report."""
