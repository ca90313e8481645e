"""The web page, and the two routes with which it reads files and makes tables and reports."""
