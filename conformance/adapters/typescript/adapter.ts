// The plumbing of an adapter for samethread's conformance kit. docs/basic.md is the manual.
// Importing it replaces the clock and the timers, so import it before the scheduler.

import { createInterface } from "node:readline";

type Fields = Record<string, unknown>;
type Message = { type: string } & Record<string, any>;

export type View = { task: string; name: string; enabled: boolean } & Fields;

/** A method for each type of message. A command's returns false if the scheduler refuses. */
export type Wrapper = {
  tasks(): View[] | Promise<View[]>;
  /** Drop the scheduler. Without this, every crash is the end of the process. */
  crash?(): void;
} & Record<string, (message: Message) => unknown>;

/** How a call ended, if not well. `code` is the `result` of its answer. */
export class Failed extends Error {
  code: string;
  constructor(code: string, text?: string | null) {
    super(text ?? code);
    this.code = code;
  }
}

// Lines

const stdout = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);
const say = (line: Fields) => stdout(JSON.stringify(line) + "\n");

// Calls

const pending = new Map<number, PromiseWithResolvers<string>>();
let calls = 0;

/** Make a call that gets no answer. */
export function send(type: string, task: string, fields: Fields = {}): number {
  calls += 1;
  if (powered) say({ type, task, id: calls, ...fields });
  return calls;
}

/** Make a call, and wait for the kit's answer. Rejects with `Failed`. */
export function call(type: string, task: string, fields: Fields = {}): Promise<string> {
  return pending.getOrInsert(send(type, task, fields), Promise.withResolvers()).promise;
}

/** Run the agent. To abort the signal is to stop it. */
export function ask(task: string, conversation?: string, signal?: AbortSignal): Promise<string> {
  const answer = call("prompt", task, { conversation });
  const id = calls;
  signal?.addEventListener("abort", () => {
    if (pending.has(id) && powered) say({ type: "abandon", task, id });
    answered({ type: "answered", id, result: "abandoned" });
  });
  return answer;
}

function answered({ id, result, value }: Message) {
  if (result === "ok") pending.get(id)?.resolve(value);
  else pending.get(id)?.reject(new Failed(result, value));
  pending.delete(id);
}

// The clock

let wall = 0;
let elapsed = 0;
const timers = new Set<Timer>();

class Timer {
  at = 0;
  fire: () => void;
  delay: number;
  repeats: boolean;
  constructor(repeats: boolean, callback: Function, delay = 0, ...args: unknown[]) {
    this.fire = () => callback(...args);
    this.delay = Math.max(delay, Number(repeats));
    this.repeats = repeats;
    this.refresh();
  }
  refresh() {
    this.at = elapsed + this.delay;
    timers.add(this);
    return this;
  }
  ref = () => this;
  unref = () => this;
  hasRef = () => true;
}

const RealDate = Date;
Object.assign(globalThis, {
  setTimeout: (...args: [Function, number?]) => new Timer(false, ...args),
  setInterval: (...args: [Function, number?]) => new Timer(true, ...args),
  clearTimeout: (timer: Timer) => timers.delete(timer),
  clearInterval: (timer: Timer) => timers.delete(timer),
  Date: new Proxy(Object.assign(RealDate, { now: () => wall }), {
    construct: (_, args, made) => Reflect.construct(RealDate, args.length ? args : [wall], made),
  }),
});

function fireOne(): boolean {
  const [timer] = [...timers].filter(({ at }) => at <= elapsed).sort((a, b) => a.at - b.at);
  if (!timer) return false;
  if (timer.repeats) timer.refresh();
  else timers.delete(timer);
  timer.fire();
  return true;
}

// Rest

const inFlight = new Set<Promise<unknown>>();

/** The scheduler is not at rest until this has settled. Files need no such word. */
export function track<T>(work: Promise<T>): Promise<T> {
  const settled: Promise<unknown> = Promise.allSettled([work]).then(() => inFlight.delete(settled));
  inFlight.add(settled);
  return work;
}

/** Whether Node has work in hand that ends by itself: on files, or put off by `setImmediate`. */
const isBusy = () =>
  process.getActiveResourcesInfo().some((kind) => /^(FSReq|CloseReq|Immediate)/.test(kind));

async function settle() {
  do {
    await Promise.all(inFlight);
    await new Promise(setImmediate);
  } while (inFlight.size > 0 || isBusy() || fireOne());
}

// Writes and power cuts

let restarts = false;
let powered = true;
let cut: Message | undefined;
let writes = 0;

/** Make a write, unless the power has failed. `act` must have made it durable when it returns. */
export function write<T>(act: () => T): T | undefined {
  const last = ++writes === cut?.commit;
  const result = powered && (!last || cut?.saved) ? act() : undefined;
  if (last) powered = false;
  if (last && !restarts) {
    say({ type: "rest", tasks: [] });
    process.kill(process.pid, "SIGSTOP"); // Every thread stops here, until the kit kills it.
  }
  return result;
}

// Messages

const COMMANDS = new Set(
  "add enable disable run-now edit reset remove cancel history reported".split(" "),
);

function deliver(wrapper: Wrapper, message: Message): unknown {
  switch (message.type) {
    case "answered":
      return answered(message);
    case "power-cut":
      return (cut = message);
    case "crash":
      [cut, powered] = [undefined, true];
      timers.clear();
      pending.clear();
      break;
    case "ticked":
      elapsed += message.elapsed * 1000;
      return (wall = message.now * 1000);
    case "booted":
      wall = message.now * 1000;
  }
  return wrapper[message.type](message);
}

/** Answer the kit until it goes away. `hello` has the fields of that line. */
export async function serve(hello: Fields, wrapper: Wrapper): Promise<never> {
  restarts = wrapper.crash !== undefined;
  say({ type: "hello", protocol: 1, restarts, ...hello });
  for await (const line of createInterface({ input: process.stdin })) {
    const message: Message = JSON.parse(line);
    // "Run now" may return only when the run is over. What is not refused at rest is accepted.
    let refused = false;
    writes = 0;
    Promise.resolve(deliver(wrapper, message)).then((result) => (refused = result === false));
    await settle();
    const accepted = powered && COMMANDS.has(message.type) ? !refused : undefined;
    const made = hello.basic ? writes : undefined;
    const tasks = cut || message.type === "crash" ? [] : await wrapper.tasks();
    say({ type: "rest", accepted, tasks, writes: made });
  }
  process.exit();
}
