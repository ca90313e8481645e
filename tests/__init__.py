"""A regular package, so that the top-level "tests" that ppi-python installs cannot shadow it."""
