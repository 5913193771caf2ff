// Block Kit as HTML. `context` has `nameOf(userId)` and `press(button)`.

import { chart } from "./chart.js";
import { el, link } from "./dom.js";
import { dataTable, table } from "./table.js";

const EMOJI = { "+1": "👍", "-1": "👎", eyes: "👀", white_check_mark: "✅", hourglass_flowing_sand: "⏳", warning: "⚠️" };
const MARKS = { "*": "strong", _: "em", "~": "s" };
const STYLES = { bold: "strong", italic: "em", strike: "s", code: "code" };
const MRKDWN = /```([^]+?)```|`([^`\n]+)`|<([^<>\n]+)>|(?<!\w)([*_~])(\S(?:[^\n]*?\S)??)\4(?!\w)/g;

export const emoji = (name) => (Object.hasOwn(EMOJI, name) ? EMOJI[name] : `:${name}:`);
export const decoded = (text) => text.replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
const mention = (text) => el("span.mention", {}, text);

// With `marks` off, only mentions and links are read: what a person typed, such as count(*) * 2, stays as typed.
export function mrkdwn(text, context, marks = true) {
  const parts = [];
  let end = 0;
  for (const match of text.matchAll(marks ? MRKDWN : /()()<([^<>\n]+)>/g)) {
    const [whole, fenced, code, angled, mark, marked] = match;
    parts.push(decoded(text.slice(end, match.index)));
    end = match.index + whole.length;
    if (fenced) parts.push(el("pre", {}, decoded(fenced).trim()));
    else if (code) parts.push(el("code", {}, decoded(code)));
    else if (angled) parts.push(reference(angled, context));
    else parts.push(el(MARKS[mark], {}, mrkdwn(marked, context)));
  }
  return [...parts, decoded(text.slice(end))];
}

function reference(inside, context) {
  const [target, label] = decoded(inside).split("|");
  if (target.startsWith("@")) return mention(`@${context.nameOf(target.slice(1))}`);
  if (target.startsWith("#")) return mention(`#${label ?? "data"}`);
  if (target.startsWith("!")) return mention(label ?? `@${target.slice(1)}`);
  return link(target, label);
}

const text = (object, context) => (object.type === "mrkdwn" ? mrkdwn(object.text, context) : object.text);
const all = (nodes, context) => nodes.map((node) => render(node, context));

function styled(content, style = {}) {
  return Object.keys(STYLES).reduce((inner, name) => (style[name] ? el(STYLES[name], {}, inner) : inner), content);
}

function button(face, context) {
  const onclick = () => context.press(face.action_id ? `${context.block}/${face.action_id}` : face.text.text);
  return el(`button.action.${face.style ?? "plain"}`, { type: "button", onclick }, face.text.text);
}

function input({ label, element, optional, hint }) {
  const box = el(element.multiline ? "textarea" : "input", {
    value: element.initial_value ?? "",
    placeholder: element.placeholder?.text ?? "",
    maxLength: element.max_length ?? 3000,
    required: !optional,
  });
  return el("label.input", {}, el("strong", {}, label.text), box, hint && el("small", {}, hint.text));
}

const RENDERERS = {
  section: (block, context) =>
    el(block.accessory ? "div.section.beside" : "div.section", {},
      el("div", {}, block.text && text(block.text, context),
        block.fields && el("div.fields", {}, all(block.fields, context))),
      block.accessory && render(block.accessory, context)),
  header: (block) => el("h3", {}, block.text.text),
  divider: () => el("hr"),
  markdown: (block) => el("div.section", {}, block.text),
  context: (block, context) => el("div.context", {}, all(block.elements, context)),
  actions: (block, context) => el("div.actions", {}, all(block.elements, context)),
  context_actions: (block, context) => el("div.actions", {}, all(block.elements, context)),
  image: (block) => el("img.picture", { src: block.image_url ?? `files/${block.slack_file.id}`, alt: block.alt_text }),
  table: (block, context) => table(block, (cell) => render(cell, context)),
  data_table: (block, context) => dataTable(block, (cell) => render(cell, context)),
  data_visualization: chart,
  input,
  button,
  feedback_buttons: (node, context) => [button(node.positive_button, context), button(node.negative_button, context)],
  plain_text: (node, context) => el("span", {}, text(node, context)),
  mrkdwn: (node, context) => el("span", {}, text(node, context)),
  raw_text: (node) => node.text,
  raw_number: (node) => node.text,
  rich_text: (block, context) => el("div.rich", {}, all(block.elements, context)),
  rich_text_section: (node, context) => el("div.section", {}, all(node.elements, context)),
  rich_text_preformatted: (node, context) => el("pre", {}, all(node.elements, context)),
  rich_text_quote: (node, context) => el("blockquote", {}, all(node.elements, context)),
  rich_text_list: (node, context) =>
    el(node.style === "ordered" ? "ol" : "ul", {}, node.elements.map((item) => el("li", {}, render(item, context)))),
  text: (node) => styled(node.text, node.style),
  link: (node) => styled(link(node.url, node.text), node.style),
  user: (node, context) => mention(`@${context.nameOf(node.user_id)}`),
  channel: () => mention("#data"),
  broadcast: (node) => mention(`@${node.range}`),
  emoji: (node) => emoji(node.name),
};

export function render(node, context) {
  if (node.block_id) context = { ...context, block: node.block_id };
  return RENDERERS[node.type]?.(node, context) ?? el("div.context", {}, `(This page cannot show a ${node.type}.)`);
}
