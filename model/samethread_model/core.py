"""The core rules: what a scheduler may and must do for one task.

They answer four questions, in this order:

    hear     How does the task take a message? Several answers are a freedom.
    guards   May the scheduler take this action? Each condition names its rule.
    do       What does the action change?
    owed     May the scheduler rest here? Each rule yielded says no.

An open run always knows which steps it must choose from (`next`) and by which rule (`because`).
Answers from the runtime set both, so `answered` is the life of a run as one table. A feature is a
subclass that overrides the methods whose rules it amends.

The rules' statements are in `rules`, the fields in `state`, the messages in `messages` and the
actions in `actions`. `Heard.tests` changes no behaviour: it tells the kit what was put to the test.
"""

from collections.abc import Iterator

from samethread_model import actions as a
from samethread_model import messages as m
from samethread_model import rules as r
from samethread_model.rules import Rule
from samethread_model.schedules import HOUR, slots
from samethread_model.state import Finding, Heard, Notice, Run, Saved, Task
from samethread_model.world import World

Guards = Iterator[tuple[Rule, bool]]
CATCH_UP = 12 * HOUR


class Core:
    # How a task takes a message.

    def hear(self, task: Task, message: m.Message, world: World) -> Iterator[Heard]:
        saved, run = task.saved, task.run
        match message:
            case m.Answered(id=id) if run and run.awaits == id:
                yield from self.answered(task, run, message)
            case m.Answered(id=id, call="group") if run:
                task = task.running(grouping=None) if run.grouping == id else task
                yield Heard(task, r.GROUPED_ONCE, ignored=True)
            case m.Answered():
                yield Heard(task, r.FINISHED_IS_FINAL, ignored=True)
            case m.Completed() if run:
                yield self.completed(task, run, message)
            case m.Completed(where) if saved.run and where in (saved.binding, saved.spec.target):
                yield Heard(task, r.FINISHED_IS_FINAL, ignored=True)
            case m.Reported():
                yield Heard(task, r.ORDINARY_ALWAYS_NOTIFIES, ignored=True)

            case m.RuntimeStopped() if run:
                yield Heard(task.must(r.INTERRUPTED_IS_UNCERTAIN, "uncertain"))
            case m.Crash():
                yield Heard(Task(saved))
            case m.Booted():
                yield from self.booted(self.inherit(task, message))
            case m.Ticked() if saved.present:
                yield Heard(task, tests=self.held_back(task, world))

            case m.Add(id, spec):
                new = Saved(id, spec, present=True, set_at=world.now)
                yield Heard(self.enable(Task(new), world), r.ENABLE_COUNTS_FROM_NOW, accepted=True)
            case m.Enable():
                same = task.saving(counted=r.ENABLE_COUNTS_FROM_NOW)
                enabled = same if saved.enabled else self.enable(task, world)
                yield Heard(enabled, r.ENABLE_COUNTS_FROM_NOW, accepted=True)
            case m.Disable():
                yield Heard(self.disable(task, world), r.ENABLE_COUNTS_FROM_NOW, accepted=True)
            case m.RunNow() if run:
                yield Heard(task, r.ONE_OPEN_RUN, accepted=False, ignored=True)
            case m.RunNow():
                yield Heard(task.saving(requested=True), r.RUN_NOW_KEEPS_SCHEDULE, accepted=True)
                if world.engaged or saved.requested:
                    yield Heard(task, r.RUN_NOW_KEEPS_SCHEDULE, accepted=False)
            case _:
                yield Heard(task)

    def answered(self, task: Task, run: Run, answer: m.Answered) -> Iterator[Heard]:
        """The life of a run: what each answer obliges it to do next."""
        match answer.call, answer.result:
            case "lookup", "ok":
                yield Heard(task.must(run.because, "resume", "lookup", looked=True))
            case "lookup" | "resume", "not-eligible":
                yield self.not_eligible(task, run)
            case "lookup", _:
                yield Heard(task.must(r.UNAVAILABLE_IS_NOT_MISSING, "failed"))

            case "resume", "ok":
                yield Heard(task.must(run.because, "start"), tests=(r.VIEW_IS_UNTOUCHED,))
            case "resume", result:
                yield Heard(task.must(r.RESUME_FAILURE_IS_REPORTED, "failed"))
                if result == "busy":  # Not every scheduler can tell this from other failures.
                    yield Heard(task.must(r.RESUME_FAILURE_IS_REPORTED, "failed", busy=True))

            case "create", "ok":
                task = task.running(conversation=answer.value, created=True)
                tests = (r.HISTORY_IS_UNTOUCHED,) if task.saved.binding else ()
                yield Heard(task.must(r.BOUND_BEFORE_TURN, "bind"), tests=tests)
            case "create", _:
                rule = r.BINDING_SURVIVES_FAILURE if task.saved.binding else r.FIRST_RUN_CREATES
                yield Heard(task.must(rule, "failed"))

            case "start", "ok":
                task = task.must(r.OWN_TURN_FINISHES, turn=answer.value, early=frozenset())
                ok = dict(run.early).get(answer.value or "")
                if ok is None:
                    yield Heard(task, tests=(r.GROUPED_ONCE,) if run.created else ())
                else:
                    yield Heard(self.turn_ended(task, ok), r.EARLY_COMPLETION_COUNTS)
            case "start", result:
                yield Heard(task.must(r.IDLE_ONLY, "failed", busy=result == "busy"))

    def not_eligible(self, task: Task, run: Run) -> Heard:
        if run.looked:
            return Heard(task.must(r.INELIGIBLE_IS_REPLACED, "create", "failed"))
        return Heard(task.must(r.INELIGIBLE_IS_REPLACED, "create"))

    def completed(self, task: Task, run: Run, news: m.Completed) -> Heard:
        if run.asked and news.conversation == run.conversation:
            if news.turn == run.turn:
                return Heard(self.turn_ended(task, news.ok), r.OWN_TURN_FINISHES)
            if run.turn is None:  # Only the receipt will tell whose turn that was.
                return Heard(task.running(early=run.early | {(news.turn, news.ok)}))
        return Heard(task, r.OWN_TURN_FINISHES, ignored=True)

    def turn_ended(self, task: Task, ok: bool) -> Task:
        return task.must(r.OWN_TURN_FINISHES, "ok" if ok else "failed")

    def inherit(self, task: Task, booted: m.Booted) -> Task:
        """An old record is a task like any other, and its last conversation is its binding."""
        for old in booted.old:
            if old.task == task.saved.id:
                task = task.saving(spec=old.spec, present=True, enabled=old.enabled, old=True)
                task = task.saving(binding=old.binding, run=old.run, status=old.status)
                last = Finding(old.key, old.result) if old.key and old.result else None
                return task.saving(set_at=booted.now, anchor=booted.now, last=last)
        return task

    def booted(self, task: Task) -> Iterator[Heard]:
        saved = self.recover_notices(task).saved
        tests: tuple[Rule, ...] = ()
        if saved.old:
            tests = (r.HISTORY_IS_UNTOUCHED,)
        elif saved.binding:
            tests = (r.BINDING_SURVIVES_RESTART,)
        if saved.status == "running":
            run = Run(("uncertain",), r.INTERRUPTED_IS_UNCERTAIN)
            yield Heard(Task(saved, run), tests=(*tests, r.RUN_SAVED_BEFORE_WORK))
            return
        yield Heard(Task(saved), tests=tests)
        if saved.requested:  # A "run now" that was waiting may be forgotten.
            yield Heard(Task(saved).saving(requested=False), tests=tests)

    def recover_notices(self, task: Task) -> Task:
        """A crash may lose a notice."""
        return task.saving(owing=(), optional=task.saved.optional + task.saved.owing)

    def enable(self, task: Task, world: World) -> Task:
        return task.saving(enabled=True, anchor=world.now, counted=r.ENABLE_COUNTS_FROM_NOW)

    def disable(self, task: Task, world: World) -> Task:
        return task.saving(enabled=False)

    # What is due.

    def overdue(self, saved: Saved, world: World) -> tuple[int, ...]:
        if not saved.enabled:
            return ()
        return slots(saved.spec.schedule, saved.set_at, saved.anchor, world.now)

    def timing(self, saved: Saved, world: World) -> tuple[Rule, ...]:
        """The rules that decide whether a slot is to run now, the most specific first."""
        overdue = self.overdue(saved, world)
        if not saved.enabled and saved.status == "uncertain":
            return r.UNCERTAIN_IS_NOT_REPLAYED, r.DUE_RUNS_ONCE
        if saved.enabled and (not overdue or saved.counted is r.RUN_NOW_KEEPS_SCHEDULE):
            return saved.counted, r.DUE_RUNS_ONCE
        if overdue and world.now - overdue[-1] > world.terms.poll:
            return r.CATCH_UP_ONCE, r.DUE_RUNS_ONCE
        return (r.DUE_RUNS_ONCE,)

    def held_back(self, task: Task, world: World) -> tuple[Rule, ...]:
        """The rules that keep a slot that has passed from running."""
        saved = task.saved
        if not slots(saved.spec.schedule, saved.set_at, saved.anchor, world.now):
            return ()
        if task.run:
            return (r.ONE_OPEN_RUN,)
        return () if saved.enabled else self.timing(saved, world)

    # What the scheduler may do.

    def guards(self, task: Task, action: a.Action, world: World) -> Guards:
        saved, run = task.saved, task.run
        match action:
            case a.Open() | a.Miss() if run:
                yield r.ONE_OPEN_RUN, False
            case a.Open() | a.Miss():
                yield from self.may_open(saved, action, world)
            case a.Notify():
                yield from self.may_notify(saved, action)
            case a.Touch(act=act):
                yield r.VIEW_IS_UNTOUCHED if act == "show" else r.HISTORY_IS_UNTOUCHED, False
            case a.Interrupt() | a.Expire():
                yield r.IDLE_ONLY, False
            case a.Group(conversation=conversation):
                first = run is not None and run.created and not run.grouped
                yield r.GROUPED_ONCE, first and conversation == (run and run.conversation)
            case _ if run:
                yield from self.may_step(task, run, action, world)
            case a.Finish() | a.Bind():
                yield r.FINISHED_IS_FINAL, False
            case _:
                replay = saved.status == "uncertain"
                yield r.UNCERTAIN_IS_NOT_REPLAYED if replay else r.RUN_SAVED_BEFORE_WORK, False

    def may_open(self, saved: Saved, action: a.Open | a.Miss, world: World) -> Guards:
        """The newest overdue slot runs if it is recent enough, and is missed if not."""
        if isinstance(action, a.Open):
            yield r.RUNS_ARE_DISTINCT, action.run != saved.run and action.run not in world.runs
            if saved.binding:
                yield r.BINDING_SURVIVES_FAILURE, not action.unbind
            if action.manual or saved.requested:
                yield r.RUN_NOW_KEEPS_SCHEDULE, action.manual and saved.requested
                return
        overdue = self.overdue(saved, world)
        too_old = bool(overdue) and world.now - overdue[-1] > CATCH_UP
        for rule in self.timing(saved, world):
            yield rule, bool(overdue) and too_old == isinstance(action, a.Miss)

    def may_step(self, task: Task, run: Run, action: a.Action, world: World) -> Guards:
        saved, now = task.saved, world.settings
        if run.next == ("uncertain",) and not isinstance(action, a.Finish):
            yield r.UNCERTAIN_IS_NOT_REPLAYED, False
        match action:
            case a.Lookup(conversation=conversation):
                yield run.because, "lookup" in run.next and conversation == run.conversation
            case a.Resume(conversation=conversation, tools=tools, model=model):
                yield run.because, "resume" in run.next and conversation == run.conversation
                yield r.RESUME_REFRESHES_TOOLS, tools == now.tools
                found = world.find(conversation)
                if found and (model or found.model != now.model):
                    yield r.RESUME_KEEPS_MODEL, model in (None, found.model)
            case a.Create(title=title, model=model, tools=tools, workspace=workspace):
                yield run.because, "create" in run.next
                yield r.FIRST_RUN_CREATES, saved.spec.name in title
                yield r.FIRST_RUN_CREATES, workspace == saved.spec.workspace
                yield r.FIRST_RUN_CREATES, (model, tools) == (now.model, now.tools)
                yield r.VIEW_IS_UNTOUCHED, action.background
            case a.Bind(conversation):
                yield run.because, "bind" in run.next and conversation == run.conversation
            case a.Start(conversation=conversation, text=text):
                yield r.RUNS_ARE_DISTINCT, not run.asked and action.run == saved.run
                yield run.because, "start" in run.next and conversation == run.conversation
                yield r.IDLE_ONLY, action.idle_only
                yield run.because, saved.spec.prompt in text
            case a.Finish(outcome, disable, unbind):
                yield run.because, outcome in run.next
                rule, choices = self.pauses(task, run, outcome)
                yield rule, disable in choices
                if saved.fresh and outcome == "uncertain":
                    yield r.BOUND_BEFORE_TURN, not unbind
                if saved.binding:
                    yield r.BINDING_SURVIVES_FAILURE, not unbind

    def pauses(self, task: Task, run: Run, outcome: m.Outcome) -> tuple[Rule, set[bool]]:
        """Whether ending the run so disables the task."""
        if outcome == "uncertain":
            return run.because, {True}
        return r.ORDINARY_ALWAYS_NOTIFIES, {False}

    def may_notify(self, saved: Saved, call: a.Notify) -> Guards:
        notice = self.notice_sent(saved, call)
        if notice:
            yield notice.rule, call.outcome == notice.outcome
        else:
            yield self.notice_rule(saved), False

    def notice_sent(self, saved: Saved, call: a.Notify) -> Notice | None:
        return next((each for each in saved.owing + saved.optional if each.run == call.run), None)

    def notice_rule(self, saved: Saved) -> Rule:
        return r.ORDINARY_ALWAYS_NOTIFIES

    # What its actions change.

    def do(self, task: Task, action: a.Action, world: World) -> Task:
        saved, run = task.saved, task.run
        match action:
            case a.Open():
                return self.opened(task, action, world)
            case a.Miss():
                return self.use(task, world).saving(status="missed")
            case a.Lookup(id=id) | a.Resume(id=id):
                return task.running(next=(), awaits=id)
            case a.Create(id=id, group=group):
                return task.running(next=(), awaits=id, grouped=group)
            case a.Bind(conversation):
                rule = r.INELIGIBLE_IS_REPLACED if saved.binding else r.FIRST_RUN_CREATES
                bound = task.saving(binding=conversation, fresh=True)
                return bound.running(next=("start",), because=rule)
            case a.Group(id=id):
                return task.running(grouped=True, grouping=id)
            case a.Start(id=id):
                return task.running(next=(), because=r.OWN_TURN_FINISHES, awaits=id, asked=True)
            case a.Finish(outcome, disable, unbind):
                task = self.tell(task, run, action) if run else task
                binding = None if unbind else saved.binding
                task = Task(task.saved).saving(status=outcome, binding=binding)
                return self.disable(task, world) if disable else task
            case a.Notify():
                return self.notified(task, action)
        return task

    def opened(self, task: Task, action: a.Open, world: World) -> Task:
        was = task.saved
        if action.manual:
            task = task.saving(counted=r.RUN_NOW_KEEPS_SCHEDULE, requested=False)
        else:
            task = self.use(task, world)
        if action.unbind:
            task = task.saving(binding=None)
        task = task.saving(run=action.run, status="running", old=False, fresh=False)
        run = self.first_step(task.saved, was.old)
        if not world.runtime_up:  # It may know that, or find out by calling.
            run = Run((*run.next, "failed"), r.UNAVAILABLE_IS_NOT_MISSING, run.conversation)
        return Task(task.saved, run)

    def use(self, task: Task, world: World) -> Task:
        """Use up the overdue slots."""
        anchor = max(self.overdue(task.saved, world), default=task.saved.anchor)
        return task.saving(anchor=anchor, counted=r.DUE_RUNS_ONCE)

    def first_step(self, saved: Saved, old: bool) -> Run:
        if saved.binding is None:
            return Run(("create",), r.FIRST_RUN_CREATES)
        rule = r.OLD_RECORDS_CONTINUE if old else r.LATER_RUNS_RESUME
        return Run(("lookup", "resume"), rule, saved.binding)

    def tell(self, task: Task, run: Run, finish: a.Finish) -> Task:
        """Add the notice that this ending causes."""
        saved = task.saved
        if finish.outcome == "uncertain":
            notice = Notice(run.because, saved.run, "uncertain")
            return task.saving(optional=(*saved.optional, notice))
        return self.owe(task, self.notice_rule(saved), finish.outcome)

    def owe(self, task: Task, rule: Rule, outcome: m.Status) -> Task:
        run = None if outcome == "missed" else task.saved.run
        return task.saving(owing=(*task.saved.owing, Notice(rule, run, outcome)))

    def notified(self, task: Task, call: a.Notify) -> Task:
        sent = self.notice_sent(task.saved, call)
        return task.saving(
            owing=tuple(each for each in task.saved.owing if each is not sent),
            optional=tuple(each for each in task.saved.optional if each is not sent),
        )

    # What it must do before it rests.

    def owed(self, task: Task, world: World) -> Iterator[Rule]:
        saved, run = task.saved, task.run
        # It may wait for the group's answer before it goes on, but not before it ends.
        if run and run.next and (run.grouping is None or run.next not in (("bind",), ("start",))):
            yield run.because
        if run and run.asked and run.created and not run.grouped:
            yield r.GROUPED_ONCE
        if world.polled and not world.engaged:
            if saved.requested:
                yield r.RUN_NOW_KEEPS_SCHEDULE
            elif self.overdue(saved, world):
                yield from self.timing(saved, world)
        if saved.owing and not self.may_hold_notices(world):
            yield saved.owing[0].rule

    def may_hold_notices(self, world: World) -> bool:
        return False
