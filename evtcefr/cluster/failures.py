"""Ray's errors, in one line."""

_KILLED_FOR_MEMORY = "running low on memory"


def cause_of(error: BaseException) -> str:
    """A traceback ends with its cause. Ray's report of a lack of memory ends with advice on settings."""
    report = str(error).strip()
    if _KILLED_FOR_MEMORY in report:
        return "a node ran out of memory. End other work on it, or use fewer workers."
    return report.splitlines()[-1]
