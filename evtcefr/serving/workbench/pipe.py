"""How a job asks the ingress that started it: a line of JSON on its output, and a pickle on its input."""

import json
import os
import pickle
from queue import SimpleQueue
from threading import Thread
from typing import Any

LONGEST_QUESTION = 256 << 20


class IngressPipe:
    """The job's end. It ends the job as soon as the ingress is gone, since nobody then wants the result."""

    def __init__(self) -> None:
        self._questions = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)  # what a library prints must not pass for a question
        self._answers = SimpleQueue[Any]()
        Thread(target=self._listen, daemon=True).start()

    def ask(self, model: str, texts: list[str], long: str) -> Any:
        self._questions.write(json.dumps([model, texts, long]).encode() + b"\n")
        self._questions.flush()
        return self._answers.get()

    def _listen(self) -> None:
        try:
            with os.fdopen(os.dup(0), "rb") as answers:
                while True:
                    self._answers.put(pickle.load(answers))
        finally:
            os._exit(1)
