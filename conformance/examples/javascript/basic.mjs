// Puts scheduler.mjs before the eight guarantees: samethread-spec test -- node basic.mjs

import { ask, send, serve, write } from "../../adapters/typescript/adapter.ts";

import { randomUUID } from "node:crypto";
import { EventEmitter } from "node:events";
import fs from "node:fs";

import { INTERRUPTED, POLL_MS, Scheduler } from "./scheduler.mjs";

const rename = fs.renameSync;
fs.renameSync = (from, to) => write(() => rename(from, to));

// A runtime in which all succeeds at once, but for the turn, which is the kit's to answer.
const runtime = Object.assign(new EventEmitter(), {
  lookup: async () => {},
  group: async () => {},
  resume: async () => {},
  create: async () => randomUUID(),
  async startTurn({ taskId, sessionId, runId: turnId }) {
    const end = (ok, text) => runtime.emit("completed", { sessionId, turnId, ok, text });
    ask(taskId, sessionId).then(
      (text) => end(true, text),
      (error) => end(false, error.message),
    );
    return turnId;
  },
});

const notify = ({ taskId, runId, status }) => send("tell", taskId, { record: runId, outcome: status });

function view({ id, name, enabled, lastRunId, lastStatus, lastError }) {
  const outcome = lastError === INTERRUPTED ? "uncertain" : lastStatus;
  const record = { id: outcome === "missed" ? "missed" : lastRunId, outcome };
  return { task: id, name, enabled, records: outcome ? [record] : [] };
}

let scheduler;
const basic = { schedules: ["daily"], zones: false };

await serve(
  { name: "desktop-example", poll: POLL_MS / 1000, cuts_power: true, basic },
  {
    booted({ folder }) {
      scheduler = new Scheduler({ folder, runtime, notify, settings: () => ({}) });
      scheduler.start();
    },
    add: ({ spec: { name, prompt, schedule } }) =>
      scheduler.add({ name, prompt, rule: { kind: "daily", time: schedule.time } }),
    enable: ({ task }) => scheduler.setEnabled(task, true),
    disable: ({ task }) => scheduler.setEnabled(task, false),
    "run-now": ({ task }) => scheduler.runNow(task),
    tasks: () => scheduler.list().map(view),
    crash: () => runtime.removeAllListeners(),
  },
);
