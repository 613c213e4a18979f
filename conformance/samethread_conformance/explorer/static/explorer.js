// The page holds no logic of the model's. It sends a request, and draws the screen that comes back.

const $ = (id) => document.getElementById(id);
const catalogue = await (await fetch("rules")).json();
const examples = new Map([
  ...Object.entries(catalogue.rules).map(([name, rule]) => [name, rule.statement]),
  ...Object.entries(catalogue.hopes).map(([name, hope]) => [name, `Not promised: ${hope}`]),
]);
let screen;
let queue = Promise.resolve();

/** An element. Strings among the children become text, never markup. */
function h(spec, props, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = Object.assign(document.createElement(tag), props);
  element.classList.add(...classes);
  fill(element, children);
  return element;
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

/** Requests go one at a time, and a body that is a function sees the screen before its own. */
function send(path, body) {
  document.body.ariaBusy = "true";
  const mine = (queue = queue.then(async () => {
    try {
      const made = typeof body === "function" ? body() : body;
      const response = await fetch(path, made && { method: "POST", body: made });
      const reply = await response.json();
      if (reply.error) throw new Error(reply.error);
      draw((screen = reply));
      complain("");
    } catch (error) {
      complain(error instanceof TypeError ? "The explorer's server does not answer." : error.message);
    }
    if (queue === mine) document.body.ariaBusy = "false";
  }));
}

function complain(text) {
  Object.assign($("error"), { textContent: text, hidden: !text });
}

const ask = (request) => send("screen", JSON.stringify(request));
const happen = (event) => ask({ type: "happen", event });
const move = (by) => send("screen", () => JSON.stringify({ type: "go", at: screen.at + by }));
const carryOn = () =>
  send("screen", () => screen.ordinary && JSON.stringify({ type: "happen", event: screen.ordinary.event }));

// The parts of the screen.

const FAULTS = ["crash", "runtime-stopped", "fail", "lose"];
const POWER = { new: "not started", alive: "running", dead: "crashed" };
const GROUPS = { scheduled: "Scheduled tasks", user: "User's group" };

function buttons(offers) {
  const button = ({ label, event }) =>
    h(FAULTS.includes(event.type) ? "button.fault" : "button", { onclick: () => happen(event) }, label);
  return h("div.offers", {}, offers.map(button));
}

const badge = (text, tone = "plain") => text && h(`span.badge.${tone}`, {}, text);

function dial(id, name, value) {
  fill($(id), h("span.name", {}, name), h("span.value", {}, value), buttons(screen.offers[id]));
}

function list(id, title, cards, none) {
  fill(
    $(id),
    h("div.heading", {}, h("h2", {}, title), buttons(screen.offers[id] ?? [])),
    cards.length ? cards : h("p.none", {}, none),
  );
}

function conversation(c) {
  const turn = (t) => h(`span.badge.${t.state}`, { title: t.state }, `${t.id} ${t.run ?? "user"}`);
  return h(
    `article.${c.standing}`,
    {},
    h("h3", {}, h("code", {}, c.id), c.title, badge(c.standing !== "active" && c.standing, "uncertain"),
      badge(c.viewed && "in view"), badge(GROUPS[c.group])),
    h("p.note", {}, `model ${c.model}, tools ${c.tools}`),
    c.turns.length && h("p.turns", {}, badge(c.earlier && `${c.earlier} earlier`), c.turns.map(turn)),
    buttons(c.offers),
  );
}

function facts(kind, title, pairs) {
  const rows = pairs.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]);
  return h(`div.${kind}`, {}, h("h4", {}, title), pairs.length ? h("dl", {}, rows) : h("p.note", {}, "nothing"));
}

function task(t) {
  return h(
    "article",
    {},
    h("h3", {}, t.id, badge(t.status, t.status)),
    h("p.note", {}, t.spec),
    h("div.state", {}, facts("durable", "Durable", t.durable), facts("volatile", "Lost in a crash", t.volatile)),
    t.stale && h("p.note", {}, "This is its state before the step that broke a rule."),
    t.others && h("p.note", {}, `This is one of ${t.others + 1} states that fit what has been seen.`),
    buttons(t.offers),
  );
}

function call(c) {
  const state = c.result ? badge(`took effect: ${c.result}`, "running") : badge("no effect yet");
  return h(
    "article",
    {},
    h("h3", {}, h("code", {}, c.kind), c.task, state, badge(c.orphan && "nobody waits", "uncertain")),
    h("p.note", {}, c.words),
    buttons(c.offers),
  );
}

function rule(name, tone) {
  const { statement, reason } = catalogue.rules[name];
  const load = () => ($("rule").hidePopover(), ask({ type: "example", name }));
  const explain = () => {
    fill($("rule"), h("h3", {}, h("code", {}, name)), h("p", {}, statement), h("p.note", {}, reason),
      h("button", { onclick: load }, "Load its example"));
    $("rule").showPopover();
  };
  return h(`button.rule.${tone}`, { title: statement, onclick: explain }, name);
}

function reason(r) {
  const rules = (names, verb, tone) => names.length && [h("i", {}, verb), names.map((n) => rule(n, tone))];
  return h(
    "li",
    {},
    h("span", {}, screen.tasks.length > 1 ? ["For ", h("b", {}, r.task), ", it "] : "The scheduler ", r.words),
    h("span.rules", {}, rules(r.demands, "demanded by", "demands"), rules(r.allows, "allowed by", "allows")),
  );
}

function choice({ task, ways }) {
  const way = ({ way, words, taken }) =>
    h("button", { ariaPressed: String(taken), onclick: () => ask({ type: "choose", task, way }) }, words);
  return h("div.choice", {}, h("h4", {}, `Allowed reactions for ${task}: pick one`), h("div.offers", {}, ways.map(way)));
}

function failure({ rules, happened }) {
  return h(
    "div.failure",
    {},
    h("p.rules", {}, h("b", {}, "Broken rule"), rules.map((name) => rule(name, "broken"))),
    h("p", {}, catalogue.rules[rules[0]].statement),
    h("p", {}, happened),
  );
}

function step(s) {
  if (!s) return h("h3", {}, "Nothing has happened yet.");
  return [
    h("h3", {}, h("span.number", {}, String(screen.at)), s.words),
    s.failure && failure(s.failure),
    s.reasons.length && h("ul", {}, s.reasons.map(reason)),
    s.choices.map(choice),
  ];
}

function caption({ title, last }) {
  if (title) return [h("code", {}, title), examples.get(title)];
  return last <= 2 && "You play the world, and the model plays the scheduler. Press any button, or the blue bar.";
}

/** The drawings are the only markup that the server sends, and it has escaped their text. */
function drawing(id, markup) {
  fill($(id), new DOMParser().parseFromString(markup, "image/svg+xml").documentElement);
}

function diagram() {
  drawing("lanes", screen.lanes);
  drawing("diagram", screen.diagram);
  const groups = [...$("diagram").querySelectorAll("[data-step]")];
  for (const group of groups) group.classList.toggle("later", group.dataset.step > screen.at);
  const here = groups.findLast((group) => group.dataset.step <= screen.at) ?? groups[0];
  const below = here?.getBoundingClientRect().bottom - $("paper").getBoundingClientRect().bottom;
  $("paper").scrollTop += below + 60 || 0;
}

function draw(s) {
  Object.assign($("place"), { max: s.last, value: s.at });
  $("count").textContent = `Step ${s.at} of ${s.last}`;
  $("back").disabled = s.at === 0;
  $("forward").disabled = s.at === s.last;
  $("examples").value = examples.has(s.title) ? s.title : "";
  fill($("caption"), caption(s));
  for (const box of $("features").querySelectorAll("input")) box.checked = s.features.includes(box.value);
  dial("clock", "Clock", s.clock);
  dial("power", "Scheduler", badge(POWER[s.power], s.power === "alive" ? "ok" : "failed"));
  dial("runtime", "Runtime", badge(s.runtime, s.runtime === "up" ? "ok" : "failed"));
  dial("settings", "Settings", s.settings);
  list("conversations", "Conversations", s.conversations.map(conversation), "None yet.");
  list("tasks", "Tasks", s.tasks.map(task), "None yet.");
  list("calls", "Calls in flight", s.calls.map(call), "None.");
  fill($("step"), step(s.step));
  $("ordinary").hidden = !s.ordinary;
  fill($("ordinary"), h("b", {}, "Next, if all goes well"), s.ordinary?.label);
  diagram();
}

// The controls that never change.

function options(label, names) {
  $("examples").append(h("optgroup", { label }, names.map((name) => new Option(name))));
}

for (const feature of catalogue.features) {
  options(feature, Object.keys(catalogue.rules).filter((name) => catalogue.rules[name].feature === feature));
  const box = h("input", { type: "checkbox", name: "feature", value: feature, disabled: feature === "core" });
  $("features").append(h("label", {}, box, feature));
}
options("not promised", Object.keys(catalogue.hopes));

$("back").onclick = () => move(-1);
$("forward").onclick = () => move(1);
$("ordinary").onclick = carryOn;
$("place").onchange = ({ target }) => ask({ type: "go", at: target.valueAsNumber });
$("examples").onchange = ({ target }) => target.value && ask({ type: "example", name: target.value });
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  if (target.files.length) send("trace", target.files[0]);
  target.value = "";
};
$("diagram").onclick = ({ target }) => {
  const group = target.closest("[data-step]");
  if (group) ask({ type: "go", at: Number(group.dataset.step) });
};
$("new").onsubmit = (submit) => {
  submit.preventDefault();
  $("new").hidePopover();
  ask({ type: "new", features: new FormData($("new")).getAll("feature") });
};
$("other").onsubmit = (submit) => {
  submit.preventDefault();
  send("screen", () => JSON.stringify({ type: "happen", event: JSON.parse($("other").elements.event.value) }));
};
document.onkeydown = (press) => {
  if (press.target.matches("input, select, textarea") || press.altKey || press.ctrlKey || press.metaKey) return;
  ({ ArrowLeft: () => move(-1), ArrowRight: () => move(1), n: carryOn })[press.key]?.();
};

send("screen");
