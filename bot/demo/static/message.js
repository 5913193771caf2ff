// One message: its author, content, files and reactions, and the way into its thread.

import { decoded, emoji, mrkdwn, render } from "./blocks.js";
import { el } from "./dom.js";

const COLOURS = 5;

function avatar(user, name, isBot) {
  if (isBot) return el("img.avatar", { src: "icon.svg", alt: "" });
  const initials = name.split(" ").map((word) => word[0]).join("").slice(0, 2).toUpperCase();
  return el(`span.avatar.colour-${(parseInt(user.slice(1), 10) || 0) % COLOURS}`, { ariaHidden: "true" }, initials);
}

function file({ id, name, title, size, mimetype, alt_txt: alt }) {
  const href = `files/${id}`;
  if (mimetype === "image/png") return el("img.picture", { src: href, alt: alt || decoded(title) });
  const kind = el("span.kind", { ariaHidden: "true" }, name.split(".").pop().toUpperCase());
  const amount = size < 1e6 ? `${Math.ceil(size / 1e3)} kB` : `${(size / 1e6).toFixed(1)} MB`;
  return el("a.file", { href, download: name }, kind, el("span", {}, el("strong", {}, name), el("small", {}, `${amount} · Download`)));
}

// Slack's own sign that the app is at work in a thread.
export function statusView({ text, stoppable }, stop) {
  return el("div.working", {}, `Askrow ${text}`, stop && stoppable && el("button.action", { onclick: stop }, "Stop"));
}

// `page` has `bot`, `nameOf(userId)`, `act(request)` and `openThread(ts)`.
export function messageView({ message, yours, opensThread, open, status }, page) {
  const { ts, user, reply_count: replies = 0 } = message;
  const isBot = user === page.bot;
  const name = page.nameOf(user);
  const context = { nameOf: page.nameOf, press: (label) => page.act({ do: "press", message: ts, text: label }) };
  const time = new Date(ts * 1000).toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });
  const content = message.blocks?.map((block) => render(block, context))
    ?? (message.text && el("div.section", {}, mrkdwn(message.text, context, false)));
  const reactions = message.reactions?.map((one) => el("span.reaction", {}, `${emoji(one.name)} ${one.count}`));
  const threadLabel = replies ? `${replies} ${replies === 1 ? "reply" : "replies"}` : "Open thread";
  const tags = ["article.message", isBot && "from-bot", message.to && "ephemeral", open && "open"];

  return el(tags.filter(Boolean).join("."), {}, avatar(user, name, isBot),
    el("div.body", {},
      el("div.byline", {}, el("strong", {}, name), isBot && el("span.badge", {}, "APP"), el("time", {}, time),
        message.to && el("span.only-you", {}, "Only visible to you"),
        yours && el("button.delete", { onclick: () => page.act({ do: "delete", message: ts }) }, "Delete")),
      content,
      message.files?.map(file),
      reactions && el("div.actions", {}, reactions),
      opensThread && el("button.replies", { onclick: () => page.openThread(ts) }, threadLabel),
      status && statusView(status)));
}
