"""Label a corpus: into one file in this process, or into a folder of parts through Ray Data."""
