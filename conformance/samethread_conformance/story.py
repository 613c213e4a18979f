"""Events, actions and views in plain words."""

from collections.abc import Iterator
from datetime import datetime
from zoneinfo import ZoneInfo

from attrs import fields

from samethread_conformance.subject import PowerCut
from samethread_conformance.trace import Locate, Step, Trace
from samethread_model import actions as a
from samethread_model import events as e
from samethread_model import messages as m
from samethread_model import schedules as s

_RESULTS = {
    "ok": "succeeds",
    "not-eligible": "answers: not eligible",
    "busy": "is refused: the conversation is busy",
    "failed": "fails",
    "void": "fails, having done nothing",
    "unknown": "ends with no answer either way",
}
_MARKS = {
    "active": "The user restores {}",
    "archived": "The user archives {}",
    "deleted": "The user deletes {}",
    "child": "{} becomes the child of another agent's conversation",
}
_PLAIN: dict[type, str] = {
    m.Crash: "The scheduler crashes",
    m.RuntimeStopped: "The runtime stops",
    m.RuntimeStarted: "The runtime starts again",
    m.Settings: "The settings change to model {0.model} and tools {0.tools}",
    m.Enable: "The user enables {0.task}",
    m.Disable: "The user disables {0.task}",
    m.RunNow: "The user asks to run {0.task} now",
    m.Reset: "The user resets {0.task}",
    m.Remove: "The user removes {0.task}",
    m.Cancel: "The user cancels {0.task}'s run",
    m.History: "The user reads {0.task}'s history",
    Locate: "The machine's zone is {0.zone}",
    e.NewConversation: "There is a conversation {0.conversation}",
    e.Regroup: "The user moves {0.conversation} to a group of their own",
    e.Look: "The user opens {0.conversation}",
    e.UserTurn: "The user starts a turn in {0.conversation}",
}


def story(trace: Trace) -> Iterator[str]:
    """Numbered events, each with the scheduler's reaction under it."""
    for number, step in enumerate(trace.steps, 1):
        yield f"{number:3}. {of_step(step, trace.zone)}."
        if reaction := step.reaction:
            if reaction.accepted is False:
                yield "       The scheduler refuses."
            yield from (f"       For {call.task}, it {of_action(call)}." for call in reaction.calls)
            for view in reaction.views:
                yield f"       {view.task} shows: {of_view(view, trace.terms.basic is not None)}."
            yield from (f"       {task} is no longer shown." for task in reaction.gone)
    if trace.calm:
        yield "     Then nothing more goes wrong, and every call is answered."


def of_step(step: Step, zone: str = "UTC") -> str:
    event, heard = step.event, step.heard
    if isinstance(event, e.OnCall):
        return _of_call_event(event, heard)
    now = f" at {instant(heard.now, zone)}" if isinstance(heard, m.Booted | m.Ticked) else ""
    match event:
        case PowerCut(commit, saved):
            when = "after" if saved else "before"
            return f"The power will fail just {when} write {commit} of the next step"
        case e.Boot(home):
            return f"The scheduler starts{now}" + f", in the home {home}" * (home != m.HOME)
        case e.Wait(seconds):
            return f"Time passes: {duration(seconds)}" + (now and f", ending{now}")
        case e.SetClock(to):
            return f"The clock jumps to {instant(to, zone)}"
        case m.Add(task, spec):
            return f"The user adds {task}: {of_spec(spec, zone)}"
        case m.Edit(task, spec):
            return f"The user edits {task} to be {spec.name!r}: {of_spec(spec)}"
        case m.OldRecord(task, spec, binding, status):
            return f"An old version stored {task}: {of_spec(spec)}; last {status}, in {binding}"
        case m.Reported(_, run, conversation, key, _, complete):
            return (
                f"In {conversation} the agent reports key {key} for {run}" + ", complete" * complete
            )
        case e.Mark(conversation, standing):
            return _MARKS[standing].format(conversation)
        case e.EndTurn(conversation, ok):
            return f"The turn in {conversation} {'succeeds' if ok else 'fails'}, unannounced"
        case e.Complete(conversation, turn, ok):
            ok = heard.ok if isinstance(heard, m.Completed) else ok
            ending = "succeeded" if ok else "failed"
            return f"The runtime announces that turn {turn} in {conversation} {ending}"
    return _PLAIN[type(event)].format(event)


def _of_call_event(event: e.OnCall, heard: m.Message | None) -> str:
    call = f"{event.task}'s {'earlier ' * bool(event.older)}{event.call.replace('tell', 'notice')}"
    if isinstance(event, e.Effect):
        return f"{call} takes effect, unanswered"
    if not isinstance(heard, m.Answered):
        return f"{call} {'is answered' if isinstance(event, e.Answer) else 'comes to nothing'}"
    if heard.call == "prompt":
        return f"{call} {_RESULTS[heard.result]}: {heard.value!r}"
    value = {"create": f": conversation {heard.value}", "start": f": turn {heard.value}"}
    return f"{call} {_RESULTS[heard.result]}{value.get(heard.call, '') if heard.value else ''}"


def of_action(action: a.Action) -> str:
    """Completes "The scheduler ..."."""
    match action:
        case a.Lookup(conversation=conversation):
            return f"looks up {conversation}"
        case a.Resume(conversation=conversation, tools=tools, model=model):
            return f"resumes {conversation} with tools {tools}" + (
                f" and model {model}" if model else ""
            )
        case a.Create(title=title, model=model, tools=tools, workspace=workspace):
            how = f" in {workspace}" * bool(workspace) + ", grouped" * action.group
            how += ", in the user's view" * (not action.background)
            return f"creates a conversation {title!r} with model {model} and tools {tools}{how}"
        case a.Group(conversation=conversation):
            return f"groups {conversation}"
        case a.Start(conversation=conversation, run=run, text=text):
            how = "" if action.idle_only else ", idle or not"
            return f"requests a turn in {conversation} for {run}{how}: {_clipped(text)!r}"
        case a.Interrupt(conversation=conversation, turn=turn):
            return f"interrupts {f'turn {turn}' if turn else 'whatever runs'} in {conversation}"
        case a.Notify(run=run, outcome=outcome, replaced=replaced):
            return f"notifies: {run or 'a slot'} {outcome}" + f", replaced {replaced}" * bool(
                replaced
            )
        case a.Touch(conversation=conversation, act=act):
            return f"{act}s {conversation}"
        case a.Prompt(conversation=conversation):
            return "prompts the agent" + f" in {conversation}" * bool(conversation)
        case a.Abandon():
            return "stops the agent"
        case a.Tell(text=text, outcome=outcome, record=record):
            said = " ".join(filter(None, (record, outcome, text and repr(_clipped(text)))))
            return f"sends a notice: {said}"
        case a.Open(run, manual, unbind):
            return (
                f"opens {run}" + " for its slot" * (not manual) + ", clearing the binding" * unbind
            )
        case a.Bind(conversation):
            return f"binds {conversation}"
        case a.Finish(outcome, disable, unbind):
            return (
                f"ends the run as {outcome}"
                + ", disabling the task" * disable
                + ", clearing the binding" * unbind
            )
        case a.Miss():
            return "marks the slot missed"
        case a.Expire():
            return "finds that time is up"


def of_view(view: a.View | None, basic: bool = False) -> str:
    if view is None:
        return "no such task"
    if basic:
        records = f", {of_records(view.records)}" * (view.records is not None)
        return ("enabled" if view.enabled else "disabled") + records
    parts = [
        "enabled" if view.enabled else "disabled",
        f"bound to {view.binding}" if view.binding else "no binding",
        " ".join(filter(None, (view.run, view.status))) or "no run yet",
        *["stopped itself"] * view.stopped,
        *[f"named {view.name!r}"] * (view.name != view.task),
    ]
    if view.history is not None:
        parts.append(f"history [{'; '.join(sorted(map(_of_entry, view.history)))}]")
    return ", ".join(parts)


def of_records(records: tuple[a.Record, ...] | None) -> str:
    newest = [
        f"{each.id} {each.outcome}" + f" ({_clipped(each.text or '')!r})" * bool(each.text)
        for each in (records or ())[-3:]
    ]
    return ", ".join(["..."] * (len(records or ()) > 3) + newest) or "no record"


def _of_entry(entry: a.Ran | a.Missed) -> str:
    if isinstance(entry, a.Missed):
        return f"{entry.count} missed from {instant(entry.first)} to {instant(entry.last)}"
    trigger = "asked for" if entry.slot is None else f"slot {instant(entry.slot)}"
    end = "" if entry.finished is None else f" to {instant(entry.finished)}"
    where = f"conversation {entry.conversation}, turn {entry.turn}"
    return f"{entry.run} ({trigger}, {where}, {instant(entry.opened)}{end}, {entry.status})"


def of_spec(spec: m.Spec, zone: str = "UTC") -> str:
    chosen = [
        f"{field.name.replace('_', ' ')} {getattr(spec, field.name)!r}"
        for field in fields(m.Spec)[3:]
        if getattr(spec, field.name) != field.default
    ]
    return ", ".join(
        ["follow-up"] * bool(spec.target) + [_of_schedule(spec.schedule, zone), *chosen]
    )


def _of_schedule(schedule: s.Schedule, local: str) -> str:
    match schedule:
        case s.Every(minutes):
            return f"every {minutes} minutes"
        case s.Once(at):
            return f"once at {instant(at, local)}"
        case s.Cron(line, zone):
            return f"cron {line!r} {zone}"
        case s.Weekly(time, days, zone):
            return f"on days {list(days)} at {time} {zone}"
    return f"{type(schedule).__name__.lower()} at {schedule.time} {schedule.zone}"


def instant(at: int, zone: str = "UTC") -> str:
    time = datetime.fromtimestamp(at, ZoneInfo(zone))
    return f"{time:%a %Y-%m-%d %H:%M:%S}".removesuffix(":00") + f" {time:%Z}" * (zone != "UTC")


def duration(seconds: int) -> str:
    parts = []
    for size, unit in ((s.DAY, "d"), (s.HOUR, "h"), (s.MINUTE, "min"), (1, "s")):
        count, seconds = divmod(seconds, size)
        parts += [f"{count} {unit}"] * bool(count)
    return " ".join(parts)


def _clipped(text: str) -> str:
    return text if len(text) <= 120 else f"{text[:117]}..."


def printable(text: str) -> str:
    """A scheduler's words must not steer a terminal or break a document. Line ends stay."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
