"""`lost-receipts`: a request for a turn can end with no answer either way."""

from collections.abc import Iterator

from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.core import Core
from samethread_model.state import Heard, Run, Task


class LostReceipts(Core):
    def answered(self, task: Task, run: Run, answer: m.Answered) -> Iterator[Heard]:
        if answer.result == "unknown":
            yield Heard(task.must(r.LOST_RECEIPT_IS_UNCERTAIN, "uncertain"))
        else:
            yield from super().answered(task, run, answer)
