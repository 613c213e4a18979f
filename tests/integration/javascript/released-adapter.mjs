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
  const id = ++calls;
  if (powered) say({ type, task, id, ...fields });
  return id;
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

let powered = true;
let cut; // The power cut that the kit has announced, if any.

const rename = fs.renameSync;
fs.renameSync = (from, to) => {
  if (!powered) return;
  if (cut && --cut.commit === 0) powered = false;
  if (powered || cut.saved) rename(from, to);
};

function crash() {
  scheduler = cut = undefined;
  powered = true;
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

function add({ name, prompt, workspace, schedule, target, stop_when, policy }) {
  const task = { name, prompt, workspace, rule: { kind: "daily", time: schedule.time } };
  const followUp = { sessionId: target, stopWhen: stop_when, notificationPolicy: policy };
  scheduler.add(target ? { ...task, mode: "followup", ...followUp } : { ...task, mode: "cron" });
}

/** Pass a message on. For a command or a report, return whether the scheduler accepted it. */
function deliver(message) {
  const { type, task, run: runId, conversation: sessionId, turn: turnId } = message;
  switch (type) {
    case "booted":
      return boot(message);
    case "ticked":
      return jump(message);
    case "answered":
      return answer(message);
    case "settings":
      settings = { model: message.model, tools: message.tools };
      return;
    case "runtime-stopped":
    case "runtime-started":
      runtime.emit(type.replace("runtime-", ""));
      return;
    case "completed":
      runtime.emit("completed", { sessionId, turnId, ok: message.ok, text: message.text });
      return;
    case "add":
      add(message.spec);
      return true;
    case "enable":
    case "disable":
      scheduler.setEnabled(task, type === "enable");
      return true;
    case "run-now":
      return scheduler.runNow(task);
    case "reported": {
      const { key, result, complete } = message;
      return scheduler.report({ runId, sessionId, key, result, complete });
    }
    case "crash":
      return crash();
    case "power-cut":
      cut = { commit: message.commit, saved: message.saved };
      return;
    default:
      throw new Error(`Unexpected message: ${type}`);
  }
}

const view = (task) => ({
  task: task.id,
  name: task.name,
  enabled: task.enabled,
  binding: task.lastSessionId,
  run: task.lastRunId,
  status: task.lastError === INTERRUPTED ? "uncertain" : task.lastStatus,
  stopped: task.stoppedReason !== undefined,
});

const views = () => (scheduler && !cut ? scheduler.list().map(view) : []);

const claims = { features: ["follow-up"], restarts: true, cuts_power: true };

say({ type: "hello", protocol: 1, name: "desktop-example", poll: POLL_MS / 1000, ...claims });
for await (const line of createInterface({ input: process.stdin })) {
  const accepted = deliver(JSON.parse(line));
  await settle();
  say({ type: "rest", accepted: powered ? accepted : undefined, tasks: views() });
}
process.exit();
