// A desktop app's scheduler: daily tasks and follow-ups, each in one conversation with an agent.
//
// The app gives it a data folder, a function that reads the settings, a function that shows a
// notice, and the agent runtime. The runtime emits "completed" and "stopped". Its methods reject
// with an error whose `code` is "not-eligible", "busy" or "failed".

import { randomUUID } from "node:crypto";
import fs from "node:fs";
import path from "node:path";

export const POLL_MS = 30_000;
export const INTERRUPTED = "Interrupted. Check what the agent did, then enable the task again.";

const LAUNCH_DELAY_MS = 5_000;
const CATCH_UP_MS = 12 * 3_600_000;

const iso = (ms = Date.now()) => new Date(ms).toISOString();
const isFollowUp = (task) => task.mode === "followup";

/** The newest instant, up to now, at which the machine's clock showed HH:MM. */
function newestSlot(time) {
  const [hours, minutes] = time.split(":").map(Number);
  const daysAgo = (days) => {
    const day = new Date(Date.now());
    day.setDate(day.getDate() - days);
    return day.setHours(hours, minutes, 0, 0);
  };
  return daysAgo(0) <= Date.now() ? daysAgo(0) : daysAgo(1);
}

/** The turn's input. It repeats what the agent needs, since earlier turns may be compacted away. */
function briefing(task, runId) {
  if (!isFollowUp(task)) return task.prompt;
  return [
    task.prompt,
    task.lastResult && `Your last result, under the key ${task.lastResultKey}: ${task.lastResult}`,
    task.stopWhen && `Report the task as complete when: ${task.stopWhen}`,
    `End by calling the report tool with the run id ${runId}.`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** Only the user can tell how much of a cut-off run was done, so the task waits for them. */
function markInterrupted(task) {
  Object.assign(task, { lastStatus: "failed", lastError: INTERRUPTED, enabled: false });
}

/** An open run. None of this is saved: a restart ends the run. */
class Run {
  id = randomUUID();
  sessionId; // Set as the turn is requested. From then on, reports and completions can be ours.
  report;
  #completions = new Map();
  #wake = () => {};
  #cutOff = new Promise((_, reject) => {
    this.interrupt = () => reject(new Error(INTERRUPTED));
  });

  /** Wait for something, unless the runtime stops first. A late answer then goes nowhere. */
  wait(promise) {
    return Promise.race([this.#cutOff, promise]);
  }

  /** Keep every completion, since ours may come before the receipt that says which it is. */
  hear(completion) {
    if (completion.sessionId !== this.sessionId) return;
    this.#completions.set(completion.turnId, completion);
    this.#wake();
  }

  async completionOf(turnId) {
    while (!this.#completions.has(turnId)) {
      await this.wait(new Promise((resolve) => (this.#wake = resolve)));
    }
    return this.#completions.get(turnId);
  }
}

export class Scheduler {
  #file;
  #runtime;
  #settings;
  #notify;
  #tasks;
  #open = new Map(); // Each task's open run.
  #requested = new Set(); // Tasks whose "run now" waits for the next poll.
  #polling = false;

  constructor({ folder, runtime, settings, notify }) {
    this.#file = path.join(folder, "schedules.json");
    this.#runtime = runtime;
    this.#settings = settings;
    this.#notify = notify;
    this.#tasks = fs.existsSync(this.#file) ? JSON.parse(fs.readFileSync(this.#file, "utf8")) : [];
  }

  start() {
    const cutOff = this.#tasks.filter((task) => task.lastStatus === "running");
    cutOff.forEach(markInterrupted);
    if (cutOff.length > 0) this.#save();

    this.#runtime.on("completed", (news) => this.#open.forEach((run) => run.hear(news)));
    this.#runtime.on("stopped", () => this.#open.forEach((run) => run.interrupt()));
    setTimeout(() => this.#poll(), LAUNCH_DELAY_MS);
    setInterval(() => this.#poll(), POLL_MS);
  }

  list() {
    return structuredClone(this.#tasks);
  }

  /** `fields` are a task's as in schedules.json, with a daily `rule`. */
  add(fields) {
    const id = randomUUID();
    this.#tasks.push({ ...fields, id, enabled: true, createdAt: iso(), anchorAt: iso() });
    this.#save();
    return id;
  }

  setEnabled(id, enabled) {
    const task = this.#find(id);
    if (enabled && !task.enabled) Object.assign(task, { anchorAt: iso(), stoppedReason: undefined });
    task.enabled = enabled;
    this.#save();
  }

  /** Ask for a run at the next poll. False if one is open or asked for already. */
  runNow(id) {
    const task = this.#find(id);
    if (this.#open.has(task) || this.#requested.has(task)) return false;
    this.#requested.add(task);
    return true;
  }

  /** The agent's report tool. False unless it names a follow-up's open run and its conversation. */
  report({ runId, sessionId, key, result, complete }) {
    for (const [task, run] of this.#open) {
      if (isFollowUp(task) && run.id === runId && run.sessionId === sessionId) {
        run.report = { key, result, complete };
        return true;
      }
    }
    return false;
  }

  /** Start what is due, one task at a time. Turns that have started run side by side. */
  async #poll() {
    if (this.#polling) return;
    this.#polling = true;
    for (const task of this.#tasks) {
      if (this.#open.has(task)) continue;
      if (this.#requested.delete(task) || this.#takeSlot(task)) {
        await new Promise((started) => this.#run(task, started).then(started));
      }
    }
    this.#polling = false;
  }

  /** Whether to run for a slot. The anchor is then saved with the open run, in one write. */
  #takeSlot(task) {
    const slot = newestSlot(task.rule.time);
    if (!task.enabled || slot <= Date.parse(task.anchorAt)) return false;
    task.anchorAt = iso(slot);
    if (Date.now() - slot <= CATCH_UP_MS) return true;
    Object.assign(task, { lastStatus: "missed", lastError: undefined });
    this.#save();
    return false;
  }

  async #run(task, started) {
    const run = new Run();
    this.#open.set(task, run);
    Object.assign(task, { lastRunId: run.id, lastRunAt: iso(), lastStatus: "running" });
    Object.assign(task, { lastTurnId: undefined, lastError: undefined, stoppedReason: undefined });
    this.#save();

    let failure;
    try {
      task.lastTurnId = await this.#requestTurn(task, run);
      started();
      const { ok, text } = await run.completionOf(task.lastTurnId);
      if (!ok) failure = `The turn failed: ${text}`;
      else if (isFollowUp(task) && !run.report) failure = "The agent did not report.";
    } catch (error) {
      failure = error.message || "The run failed.";
    }
    this.#finish(task, run, failure);
  }

  async #requestTurn(task, run) {
    const ask = (method, params) => run.wait(this.#runtime[method]({ taskId: task.id, ...params }));
    const sessionId = await this.#conversation(task, ask);
    run.sessionId = sessionId;
    const text = briefing(task, run.id);
    return ask("startTurn", { sessionId, runId: run.id, text, onlyIfIdle: true });
  }

  /** Resume the task's conversation. Create one only if it has none, or that one is gone. */
  async #conversation(task, ask) {
    const sessionId = isFollowUp(task) ? task.sessionId : task.lastSessionId;
    if (!isFollowUp(task) && !(sessionId && (await this.#isEligible(sessionId, ask)))) {
      return this.#create(task, ask);
    }
    await ask("resume", { sessionId, tools: this.#settings().tools });
    return sessionId;
  }

  async #isEligible(sessionId, ask) {
    try {
      await ask("lookup", { sessionId });
      return true;
    } catch (error) {
      if (error.code === "not-eligible") return false;
      throw error;
    }
  }

  async #create(task, ask) {
    const { model, tools } = this.#settings();
    const title = `Scheduled: ${task.name}`;
    const { workspace } = task;
    const sessionId = await ask("create", { title, model, tools, workspace, background: true });
    task.lastSessionId = sessionId;
    this.#save();
    await ask("group", { sessionId }).catch((error) => {
      if (error.message === INTERRUPTED) throw error;
    });
    return sessionId;
  }

  #finish(task, run, failure) {
    this.#open.delete(task);
    if (failure === INTERRUPTED) {
      markInterrupted(task);
      this.#save();
      return;
    }
    Object.assign(task, { lastStatus: failure ? "failed" : "ok", lastError: failure });
    const news = isFollowUp(task) ? this.#followUp(task, run.report, failure) : true;
    this.#save();
    if (news) this.#notify({ taskId: task.id, runId: run.id, status: task.lastStatus });
  }

  /** Apply a follow-up's outcome to its task, and say whether the user should hear of it. */
  #followUp(task, report, failure) {
    if (failure) {
      task.enabled = false;
      return true;
    }
    const changed = report.key !== task.lastResultKey;
    const stops = report.complete && Boolean(task.stopWhen);
    Object.assign(task, { lastResult: report.result, lastResultKey: report.key });
    if (stops) Object.assign(task, { enabled: false, stoppedReason: report.result });
    return changed || stops || task.notificationPolicy === "all";
  }

  #find(id) {
    const task = this.#tasks.find((candidate) => candidate.id === id);
    if (!task) throw new Error(`There is no task ${id}.`);
    return task;
  }

  /** A crash leaves the old file or the new one, never half of one. */
  #save() {
    fs.writeFileSync(`${this.#file}.tmp`, JSON.stringify(this.#tasks, null, 2), { flush: true });
    fs.renameSync(`${this.#file}.tmp`, this.#file);
  }
}
