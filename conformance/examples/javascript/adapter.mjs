// Puts scheduler.mjs before the conformance kit: samethread-spec test -- node adapter.mjs
// It only translates. Nothing here filters, reorders, retries or remembers for the scheduler.

import { EventEmitter } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { createInterface } from "node:readline";

import { INTERRUPTED, POLL_MS, Scheduler } from "./scheduler.mjs";

const say = (line) => process.stdout.write(JSON.stringify(line) + "\n");
console.log = console.error;

// The runtime and the notices

const pending = new Map();
let calls = 0;

function send(type, task, fields) {
  calls++;
  if (!cut?.failed) say({ type, task, id: calls, ...fields });
  return calls;
}

function call(type, task, fields) {
  const id = send(type, task, fields);
  return new Promise((resolve, reject) => pending.set(id, { resolve, reject }));
}

function answer({ id, result, value }) {
  const { resolve, reject } = pending.get(id);
  pending.delete(id);
  if (result === "ok") resolve(value);
  else reject(Object.assign(new Error(result), { code: result }));
}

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

function notify({ taskId, runId, status }) {
  send("notify", taskId, { run: runId, outcome: status });
}

// The clock

let wall = 0;
let monotonic = 0;
const timers = new Set();

function arm(callback, delay, repeats) {
  const timer = { callback, at: monotonic + delay, period: repeats && Math.max(delay, 1) };
  timers.add(timer);
  return timer;
}
Date.now = () => wall;
globalThis.setTimeout = (callback, delay = 0) => arm(callback, delay, false);
globalThis.setInterval = (callback, delay = 0) => arm(callback, delay, true);
globalThis.clearTimeout = globalThis.clearInterval = (timer) => timers.delete(timer);

function jump({ now, elapsed = 0 }) {
  wall = now * 1000;
  monotonic += elapsed * 1000;
}

function fireOne() {
  const [timer] = [...timers].filter(({ at }) => at <= monotonic).sort((a, b) => a.at - b.at);
  if (!timer) return false;
  if (timer.period) timer.at = monotonic + timer.period;
  else timers.delete(timer);
  timer.callback();
  return true;
}

async function settle() {
  do await new Promise(setImmediate);
  while (fireOne());
}

// Crashes and power cuts

let cut; // The power cut that is to come in this message, if any.

const rename = fs.renameSync;
fs.renameSync = (from, to) => {
  if (cut?.failed) return;
  if (cut && --cut.commit === 0) cut.failed = true;
  if (!cut?.failed || cut.saved) rename(from, to);
};

function crash() {
  scheduler = cut = undefined;
  timers.clear();
  pending.clear();
  runtime.removeAllListeners();
}

// Messages

let scheduler;
let settings;

function boot(message) {
  const { folder, old } = message;
  jump(message);
  settings = message.settings;
  if (old.length > 0) fs.writeFileSync(path.join(folder, "schedules.json"), JSON.stringify(old));
  scheduler = new Scheduler({ folder, runtime, notify, settings: () => settings });
  scheduler.start();
}

function add({ spec: { name, prompt, workspace, schedule, target, stop_when, policy } }) {
  const task = { name, prompt, workspace, rule: { kind: "daily", time: schedule.time } };
  const followUp = { sessionId: target, stopWhen: stop_when, notificationPolicy: policy };
  scheduler.add(target ? { ...task, mode: "followup", ...followUp } : { ...task, mode: "cron" });
}

// A command that the scheduler cannot refuse is accepted once it has returned.
const accepting = (command) => (message) => {
  command(message);
  return true;
};

const handlers = {
  booted: boot,
  ticked: jump,
  answered: answer,
  settings: ({ model, tools }) => void (settings = { model, tools }),
  "runtime-stopped": () => void runtime.emit("stopped"),
  "runtime-started": () => void runtime.emit("started"),
  completed: ({ conversation, turn, ok, text }) =>
    void runtime.emit("completed", { sessionId: conversation, turnId: turn, ok, text }),
  add: accepting(add),
  enable: accepting(({ task }) => scheduler.setEnabled(task, true)),
  disable: accepting(({ task }) => scheduler.setEnabled(task, false)),
  "run-now": ({ task }) => scheduler.runNow(task),
  reported: ({ run, conversation, key, result, complete }) =>
    scheduler.report({ runId: run, sessionId: conversation, key, result, complete }),
  crash,
  "power-cut": ({ commit, saved }) => void (cut = { commit, saved }),
};

const view = (task) => ({
  task: task.id,
  name: task.name,
  enabled: task.enabled,
  binding: task.lastSessionId,
  run: task.lastRunId,
  status: task.lastError === INTERRUPTED ? "uncertain" : task.lastStatus,
  stopped: task.stoppedReason !== undefined,
});

say({
  type: "hello",
  protocol: 1,
  name: "desktop-example",
  poll: POLL_MS / 1000,
  features: ["follow-up"],
  restarts: true,
  cuts_power: true,
});
for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  const reply = handlers[message.type](message);
  const accepted = cut?.failed ? undefined : reply;
  await settle();
  say({ type: "rest", accepted, tasks: scheduler && !cut ? scheduler.list().map(view) : [] });
}
