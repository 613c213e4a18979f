"""Mistakes in creating, binding, resuming and replacing a task's conversation."""

from samethread import interchange
from samethread.decide import outcomes, runs, slots
from samethread.service.engine import Engine
from samethread.service.lines import Line, OpenRun
from samethread_model import rules as r

from ..changes import Change, before, fault

FAULTS = [
    fault(
        "generic-title",
        r.FIRST_RUN_CREATES,
        "Gives every new conversation the same title.",
        Change(Line._request, "spec.name", "'Scheduled task'"),
    ),
    fault(
        "cached-create-settings",
        r.FIRST_RUN_CREATES,
        "Creates every conversation with the settings of the first.",
        Change(
            Line._request,
            "settings = runtime.settings()",
            "settings = vars(self).setdefault('settings', runtime.settings())",
        ),
    ),
    fault(
        "no-workspace",
        r.FIRST_RUN_CREATES,
        "Does not pass the task's workspace on.",
        Change(OpenRun.__init__, "spec.workspace", "''"),
    ),
    fault(
        "conversation-per-run",
        r.LATER_RUNS_RESUME,
        "Creates a conversation for every run of an ordinary task.",
        Change(runs.begin, "not conversation", "not live.task.spec.target"),
    ),
    fault(
        "starts-without-resume",
        r.LATER_RUNS_RESUME,
        "Goes from the lookup straight to the turn.",
        Change(runs.found, "(live, ('resume',))", "resumed(live)"),
    ),
    fault(
        "prompt-only-once",
        r.LATER_RUNS_RESUME,
        "Trusts the conversation to remember the prompt.",
        Change(
            Line._request,
            "runs.turn_input(live)",
            "'Again.' if conversation == live.task.binding else runs.turn_input(live)",
        ),
    ),
    fault(
        "never-replaces",
        r.INELIGIBLE_IS_REPLACED,
        "Fails the run when the lookup finds the conversation archived.",
        Change(runs.call_failed, "call in ('lookup', 'resume')", "call == 'resume'"),
    ),
    fault(
        "failed-lookup-is-missing",
        r.UNAVAILABLE_IS_NOT_MISSING,
        "Takes a lookup that fails to mean that the conversation is gone.",
        Change(runs.call_failed, "gone = ", "gone = call == 'lookup' or "),
    ),
    fault(
        "failed-lookup-is-uncertain",
        r.UNAVAILABLE_IS_NOT_MISSING,
        "Calls a run uncertain when its lookup fails.",
        Change(runs.call_failed, "if call == 'start'", "if call == 'lookup' or call == 'start'"),
    ),
    fault(
        "failed-resume-replaces",
        r.RESUME_FAILURE_IS_REPORTED,
        "Replaces the conversation when a resume fails.",
        Change(runs.call_failed, "gone = ", "gone = call == 'resume' or "),
    ),
    fault(
        "opening-clears-binding",
        r.BINDING_SURVIVES_FAILURE,
        "Clears the binding with the last run's other fields when a run opens.",
        Change(slots._open, "error=''", "error='', binding=''"),
    ),
    fault(
        "failure-clears-binding",
        r.BINDING_SURVIVES_FAILURE,
        "Clears the binding when a run fails.",
        Change(
            outcomes._settle,
            "turn=run.turn",
            "turn=run.turn, binding='' if run.outcome == 'failed' else task.binding",
        ),
    ),
    fault(
        "failed-replacement-unbinds",
        r.BINDING_SURVIVES_FAILURE,
        "Gives up the old conversation although its replacement could not be created.",
        before(
            outcomes._settle,
            "settled = replace(task",
            """
            if run.text.startswith('Could not create'):
                task = replace(task, binding='')
            """,
        ),
    ),
    fault(
        "restart-forgets-bindings",
        r.BINDING_SURVIVES_RESTART,
        "Treats the bindings of idle tasks as a cache, which a restart empties.",
        before(
            Engine.recover,
            "now = ",
            """
            idle = [task for task in self._store.tasks('all', 0, None) if task.status != 'running']
            self._store.save([task.__replace__(binding='') for task in idle])
            """,
        ),
    ),
    fault(
        "binds-at-receipt",
        r.BOUND_BEFORE_TURN,
        "Saves the binding only once the turn has started.",
        Change(outcomes._binds, "run.phase != 'opened'", "run.phase == 'accepted'"),
    ),
    fault(
        "calls-before-commit",
        r.BOUND_BEFORE_TURN,
        "Lets calls go just before the commit that they rest on. Only a power cut shows it.",
        before(
            Engine._flush,
            "if self._unsaved or",
            """
            if self._unsent:
                while self._unsent:
                    run, call = self._unsent.pop(0)
                    run.line.send(run, call)
                return self._flush_soon()
            """,
        ),
    ),
    fault(
        "cached-tools",
        r.RESUME_REFRESHES_TOOLS,
        "Resumes with the tool settings that it read for the first resume.",
        Change(
            Line._request,
            "runtime.settings().tools",
            "vars(self).setdefault('tools', runtime.settings().tools)",
        ),
    ),
    fault(
        "regroups-on-reuse",
        r.GROUPED_ONCE,
        "Puts the conversation in the group at every run.",
        Change(runs.resumed, "('start',)", "('group', 'start')"),
    ),
    fault(
        "replacement-is-not-grouped",
        r.GROUPED_ONCE,
        "Groups a task's first conversation only.",
        Change(runs.created, "('group', 'start')", "('start',) if old else ('group', 'start')"),
    ),
    fault(
        "failed-group-fails-run",
        r.GROUPED_ONCE,
        "Fails the run when the conversation cannot be grouped.",
        before(
            Line._call,
            "if call == 'group' or",
            """
            if call == 'group':
                try:
                    await self._request(run, call)
                except Failed:
                    if id in self._runs:
                        self._apply(run, runs.end(run.live, 'failed', '', self._clock.now()))
                return
            """,
        ),
    ),
    fault(
        "old-record-needs-run-id",
        r.OLD_RECORDS_CONTINUE,
        "Trusts an old record's conversation only if the record has a run id too.",
        Change(
            interchange._task,
            "binding=",
            "binding=theirs.text('lastRunId') and ",
        ),
    ),
]
