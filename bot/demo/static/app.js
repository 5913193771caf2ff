// The page's state and wiring. The server holds the workspace; this asks for it again whenever it changes.

import { render } from "./blocks.js";
import { el, sync } from "./dom.js";
import { messageView, statusView } from "./message.js";

const $ = (selector) => document.querySelector(selector);
const NEAR_THE_END = 80;
const SUGGESTIONS_BESIDE_MESSAGES = 4;

let state;
let user = "";
let place = ""; // "home", "direct" or a channel's id.
let direct = false;
let thread = "";
let openThreadAfter = null; // Set to the newest ts while a question that was just sent is on its way.
let readUpTo = {}; // By channel.
let poll = new AbortController();

const page = {
  get bot() {
    return state.bot;
  },
  nameOf: (id) => state.people[id]?.name ?? "Slackbot",
  act,
  openThread(ts) {
    thread = ts;
    draw();
    if (ts) $("#thread textarea").focus();
  },
};

async function act(request) {
  const body = JSON.stringify({ user, direct, channel: place, ...request });
  const response = await fetch("act", { method: "POST", body }).catch(() => null);
  if (!response?.ok) toast(response ? await response.text() : "The demo is not running.");
  return response?.ok;
}

function toast(text) {
  Object.assign($("#toast"), { textContent: text, hidden: false });
  clearTimeout(toast.timer);
  toast.timer = setTimeout(() => ($("#toast").hidden = true), 6000);
}

async function send(text, inThread = "") {
  if (!inThread) openThreadAfter = state.messages.at(-1)?.ts ?? "";
  $(inThread ? "#thread .scroll" : "#room .scroll").following = true;
  return act({ do: "type", message: inThread, text });
}

const isReply = (message) => Boolean(message.thread_ts) && message.thread_ts !== message.ts;

function draw() {
  if (!state) return;
  place ||= state.channels[0].id;
  const here = direct ? state.direct : place;
  const messages = state.messages.filter((message) => message.channel === here);
  const top = messages.filter((message) => !isReply(message));
  const asked = openThreadAfter !== null && top.find((message) => message.ts > openThreadAfter);
  if (asked) [thread, openThreadAfter] = [asked.to ? thread : asked.ts, null];
  const inThread = messages.filter((message) => thread && (message.ts === thread || message.thread_ts === thread));

  const item = (message) => ({ message, yours: message.user === user });
  const parent = (message) => ({
    ...item(message),
    opensThread: !message.to,
    open: message.ts === thread,
    status: message.ts !== thread && state.working[message.ts],
  });
  $("#thread").hidden = !inThread.length;
  sync($("#room .messages"), top.map(parent), (one) => messageView(one, page));
  sync($("#thread .messages"), inThread.map(item), (one) => messageView(one, page));
  const stop = () => act({ do: "stop", message: thread });
  sync($("#working"), [state.working[thread]].filter(Boolean), (status) => statusView(status, stop));

  drawSuggestions(here, messages);
  drawHome();
  drawFrame();
  drawStatus(state.status);
  drawModal(state.modal);
}

function drawSuggestions(here, messages) {
  const { tour, suggestions } = here === state.channels[0].id ? state.status : { tour: [], suggestions: [] };
  const unasked = (text) => !messages.some((message) => message.text.endsWith(text));
  const steps = tour.map((text, at) => ({ text, step: at + 1 })).filter(({ text }) => unasked(text));
  const others = (direct ? state.prompts : suggestions).filter(unasked).map((text) => ({ text }));
  // Once the conversation has begun, it needs the room.
  const shown = [...steps, ...others].slice(0, messages.length ? SUGGESTIONS_BESIDE_MESSAGES : undefined);
  sync($("#suggestions"), shown, ({ text, step }) =>
    el("button", { onclick: () => send(text) }, step && el("span.step", { ariaHidden: "true" }, String(step)), text));
}

function drawHome() {
  [$("#home").hidden, $("#room").hidden] = [place !== "home", place === "home"];
  const context = { nameOf: page.nameOf, press: (text) => act({ do: "press", text }) };
  sync($("#home .body"), state.home?.blocks ?? [], (block) => render(block, context));
}

function drawFrame() {
  sync($("#channels"), state.channels, ({ id, name }) =>
    el("button.place", { id: `to-${id}`, onclick: () => goTo(id) }, el("span", { ariaHidden: "true" }, "#"), name));
  for (const [key, id] of [["home"], ["direct", state.direct], ...state.channels.map(({ id }) => [id, id])]) {
    const last = state.messages.findLast((message) => message.channel === id)?.ts ?? "";
    if (key === place) readUpTo[key] = last;
    $(`#to-${key}`).classList.toggle("unread", last > (readUpTo[key] ?? ""));
    $(`#to-${key}`).ariaCurrent = String(key === place);
  }
  const channel = state.channels.find(({ id }) => id === place);
  $("#room-name").textContent = channel ? `# ${channel.name}` : "Askrow";
  $("#room-topic").textContent = channel?.topic ?? "Only you can read this.";
  $("#room textarea").placeholder = "Ask a question, or try /askrow help";
  $("#addressee").hidden = direct || $("#room textarea").value.startsWith("/");
  $("#database").textContent = state.status.database || "…";
  $("#model").textContent = state.status.model || "…";
  $("#small-model").hidden = !state.status.model_is_small;
  const people = Object.entries(state.people).filter(([id]) => id !== state.bot);
  sync($("#person"), people, ([value, { name, guest }]) => el("option", { value }, guest ? `${name} (guest)` : name));
  $("#person").value = user;
}

function drawStatus({ task, done, total, error, meanwhile }) {
  $("#status").hidden = !task && !error;
  $("#status").classList.toggle("error", Boolean(error));
  $("#task").textContent = error ? "The demo has stopped." : task;
  const share = total ? `${Math.floor((100 * done) / total)}%. ` : "";
  $("#task-detail").textContent = error || `${share}${meanwhile}`;
  $("#progress").hidden = Boolean(error);
  if (total) $("#progress").value = done / total;
  else $("#progress").removeAttribute("value");
}

function drawModal(modal) {
  const dialog = $("#modal");
  sync(dialog, modal ? [modal.view] : [], modalForm);
  if (modal) dialog.querySelector(".errors").textContent = Object.values(modal.errors).join(" ");
  if (modal && !dialog.open) dialog.showModal();
  if (!modal && dialog.open) dialog.close();
}

function modalForm(view) {
  function onsubmit(event) {
    event.preventDefault();
    act({ do: "submit", texts: [...event.target.querySelectorAll("input, textarea")].map((box) => box.value) });
  }
  const close = el("button.action", { type: "button", onclick: () => act({ do: "dismiss" }) }, view.close?.text ?? "Close");
  return el("form", { onsubmit }, el("h2", {}, view.title.text), view.blocks.map((block) => render(block, page)),
    el("p.errors"), el("div.actions", {}, close, view.submit && el("button.action.primary", {}, view.submit.text)));
}

function wireComposer(pane, threadOf) {
  const form = pane.querySelector(".composer");
  const box = form.querySelector("textarea");
  box.oninput = () => {
    box.rows = Math.min(8, box.value.split("\n").length);
    if (state) drawFrame();
  };
  box.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    const text = box.value;
    if (!text.trim() || !state) return;
    box.value = "";
    box.oninput();
    // What could not be sent is given back.
    if (!(await send(text, threadOf())) && !box.value) box.value = text;
  };
}

// Keeps the newest message in view as messages and pictures arrive, unless the reader has scrolled up.
function follow(scroll) {
  let lastTop = 0;
  scroll.following = true;
  scroll.onscroll = () => {
    const atEnd = scroll.scrollHeight - scroll.scrollTop - scroll.clientHeight < NEAR_THE_END;
    if (atEnd || scroll.scrollTop < lastTop) scroll.following = atEnd;
    lastTop = scroll.scrollTop;
  };
  const observer = new ResizeObserver(() => scroll.following && (scroll.scrollTop = scroll.scrollHeight));
  [scroll, scroll.querySelector(".messages")].forEach((node) => observer.observe(node));
}

// Slack tells an app when someone opens its Home tab or their direct messages with it.
const announce = () => user && (direct || place === "home") && act({ do: "open" });

function goTo(to) {
  [place, direct, thread, openThreadAfter] = [to, to === "direct", "", null];
  announce();
  draw();
  $("#room textarea").focus();
}

async function listen() {
  let after = "";
  for (;;) {
    const { signal } = (poll = new AbortController());
    try {
      state = await (await fetch(`state?user=${user}&after=${after}`, { signal })).json();
    } catch {
      after = "";
      if (signal.aborted) continue;
      drawStatus({ error: state?.status.error || "Run askrow demo to start it again." });
      await new Promise((resolve) => setTimeout(resolve, 2000));
      continue;
    }
    [after, user] = [state.version, state.you];
    draw();
  }
}

$("#to-direct").onclick = () => goTo("direct");
$("#to-home").onclick = () => goTo("home");
$("#close-thread").onclick = () => page.openThread("");
$("#modal").oncancel = () => act({ do: "dismiss" });
$("#person").onchange = (event) => {
  [user, readUpTo] = [event.target.value, {}];
  announce();
  poll.abort();
};
wireComposer($("#room"), () => "");
wireComposer($("#thread"), () => thread);
document.querySelectorAll(".scroll").forEach(follow);
listen();
