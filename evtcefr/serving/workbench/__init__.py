"""The web page, and the two routes with which it reads files and makes tables and reports.

A request travels from `uploads` to `jobs`, which starts `job` in a process of its own. That reads the files
(`upload`), applies a person's `corrections`, and calls a command, whose model is the served one (`models`).
"""
