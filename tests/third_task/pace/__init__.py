"""A toy task: is a text about something slow or something fast? CONTRIBUTING.md takes it as its example."""

from evtcefr.tasks.task import Task


class PaceTask(Task):
    name = "pace"
    title = "The pace of what a text describes"
    unit = "text"
    label_noun = "pace"
    labels = ("SLOW", "FAST")
    long = "truncate"
    limits = "It is a toy."
    max_tokens = 32

    def network_type(self):
        from evtcefr.tasks.pace.network import PaceNetwork

        return PaceNetwork


PACE = PaceTask()
