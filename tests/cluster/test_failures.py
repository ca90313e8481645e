from evtcefr.cluster.failures import cause_of


def test_a_traceback_gives_its_last_line_and_a_lack_of_memory_plain_words():
    assert cause_of(RuntimeError("Traceback:\n  File x\nValueError: no\n")) == "ValueError: no"
    report = "1 worker(s) were killed due to the node running low on memory.\nSet RAY_memory_usage_threshold."
    assert cause_of(RuntimeError(report)).startswith("a node ran out of memory.")
