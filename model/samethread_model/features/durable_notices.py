"""`durable-notices`: a notice is owed until the channel accepts it, and may be repeated after."""

from collections.abc import Iterator

from attrs import evolve

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.core import Core, Guards
from samethread_model.state import Heard, Notice, Run, Saved, Task
from samethread_model.world import World


class DurableNotices(Core):
    def hear(self, task: Task, message: m.Message, world: World) -> Iterator[Heard]:
        if isinstance(message, m.Answered) and message.call == "notify":
            yield Heard(self.channel_answered(task, message))
        else:
            yield from super().hear(task, message, world)

    def channel_answered(self, task: Task, answer: m.Answered) -> Task:
        saved = task.saved
        delivered = [
            each for each in saved.owing if answer.result == "ok" and each.id == answer.value
        ]
        owing = tuple(each for each in saved.owing if each not in delivered)
        return task.saving(owing=owing, optional=(*saved.optional, *delivered))

    def recover_notices(self, task: Task) -> Task:
        return task.saving(
            owing=tuple(evolve(each, rule=r.NOTICE_IS_SAVED) for each in task.saved.owing)
        )

    def tell(self, task: Task, run: Run, finish: a.Finish) -> Task:
        if finish.outcome == "uncertain":
            return self.owe(task, r.UNCERTAIN_NOTIFIES, "uncertain")
        return super().tell(task, run, finish)

    def notice_sent(self, saved: Saved, call: a.Notify) -> Notice | None:
        """Missed slots have no run, so only the id tells their notices apart."""
        about = [each for each in saved.owing + saved.optional if each.run == call.run]
        return min(
            about, key=lambda each: (each.id != call.notice, each.id is not None), default=None
        )

    def may_notify(self, saved: Saved, call: a.Notify) -> Guards:
        yield from super().may_notify(saved, call)
        if notice := self.notice_sent(saved, call):
            taken = (None, *(each.id for each in saved.owing + saved.optional))
            yield (
                r.NOTICE_IS_DELIVERED,
                call.notice == notice.id if notice.id else call.notice not in taken,
            )
            if notice.replaced or call.replaced:
                yield r.REPLACEMENT_IS_NAMED, call.replaced == notice.replaced

    def notified(self, task: Task, call: a.Notify) -> Task:
        sent = self.notice_sent(task.saved, call)
        owing = tuple(
            evolve(each, id=call.notice, rule=r.NOTICE_IS_DELIVERED) if each is sent else each
            for each in task.saved.owing
        )
        return task.saving(owing=owing)

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        before, after = task.saved, super().do(task, action, world)
        if isinstance(action, a.Bind):
            return after.saving(replaced=before.binding)
        if isinstance(action, a.Finish) and before.replaced:
            named = tuple(
                evolve(each, replaced=before.replaced) if each.run == before.run else each
                for each in after.saved.owing
            )
            return after.saving(owing=named, replaced=None)
        return after

    def may_hold_notices(self, world: World) -> bool:
        return world.backoff or world.notifying
