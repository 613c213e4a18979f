// Puts scheduler.mjs before the kit's rules: samethread-spec test -- node adapter.mjs
// It only translates. Nothing here filters, reorders, retries or remembers for the scheduler.

import { call, send, serve, write } from "../../adapters/typescript/adapter.ts";

import { EventEmitter } from "node:events";
import fs from "node:fs";
import path from "node:path";

import { INTERRUPTED, POLL_MS, Scheduler } from "./scheduler.mjs";

const rename = fs.renameSync;
fs.renameSync = (from, to) => write(() => rename(from, to));

const runtime = Object.assign(new EventEmitter(), {
  lookup: ({ taskId, sessionId }) => call("lookup", taskId, { conversation: sessionId }),
  group: ({ taskId, sessionId }) => call("group", taskId, { conversation: sessionId }),
  resume: ({ taskId, sessionId, tools = null, model }) =>
    call("resume", taskId, { conversation: sessionId, tools, model }),
  create: ({ taskId, title, model = null, tools = null, workspace, background = false }) =>
    call("create", taskId, { title, model, tools, workspace, background }),
  startTurn: ({ taskId, sessionId, runId, text, onlyIfIdle = false }) =>
    call("start", taskId, { conversation: sessionId, run: runId, text, idle_only: onlyIfIdle }),
});

const notify = ({ taskId, runId, status }) => send("notify", taskId, { run: runId, outcome: status });

const view = (task) => ({
  task: task.id,
  name: task.name,
  enabled: task.enabled,
  binding: task.lastSessionId,
  run: task.lastRunId,
  status: task.lastError === INTERRUPTED ? "uncertain" : task.lastStatus,
  stopped: task.stoppedReason !== undefined,
});

let scheduler;
let settings;

await serve(
  { name: "desktop-example", poll: POLL_MS / 1000, features: ["follow-up"], cuts_power: true },
  {
    booted({ folder, old, settings: first }) {
      settings = first;
      if (old.length > 0) fs.writeFileSync(path.join(folder, "schedules.json"), JSON.stringify(old));
      scheduler = new Scheduler({ folder, runtime, notify, settings: () => settings });
      scheduler.start();
    },
    add({ spec: { name, prompt, workspace, schedule, target, stop_when, policy } }) {
      const task = { name, prompt, workspace, rule: { kind: "daily", time: schedule.time } };
      const followUp = { sessionId: target, stopWhen: stop_when, notificationPolicy: policy };
      scheduler.add(target ? { ...task, mode: "followup", ...followUp } : { ...task, mode: "cron" });
    },
    enable: ({ task }) => scheduler.setEnabled(task, true),
    disable: ({ task }) => scheduler.setEnabled(task, false),
    "run-now": ({ task }) => scheduler.runNow(task),
    settings: ({ model, tools }) => (settings = { model, tools }),
    "runtime-stopped": () => runtime.emit("stopped"),
    "runtime-started": () => runtime.emit("started"),
    completed: ({ conversation, turn, ok, text }) =>
      runtime.emit("completed", { sessionId: conversation, turnId: turn, ok, text }),
    reported: ({ run, conversation, key, result, complete }) =>
      scheduler.report({ runId: run, sessionId: conversation, key, result, complete }),
    tasks: () => scheduler.list().map(view),
    crash: () => runtime.removeAllListeners(),
  },
);
