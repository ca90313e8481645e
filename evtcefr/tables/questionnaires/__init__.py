"""Questionnaires as they are published, to one table of items."""
