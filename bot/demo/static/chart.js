// Slack's own charts, as SVG.

import { el } from "./dom.js";

const [WIDTH, HEIGHT, TOP, LEFT] = [520, 210, 10, 62];
const LETTER = 6.2; // About the width of one, in a label.
const COLOURS = ["#0f766e", "#c2571a", "#2563b0", "#be3a6b", "#6d4fc2", "#a3870f",
  "#3f9142", "#64748b", "#0ea5c9", "#d6455d", "#8a5a3c", "#a855b7"];

const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 }).format;
const full = new Intl.NumberFormat("en", { maximumSignificantDigits: 12 }).format;

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => node.setAttribute(name, value));
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const tip = (point, name) => svg("title", {}, `${name ? `${name}, ` : ""}${point.label}: ${full(point.value)}`);

function legend(names) {
  const key = (at) => svg("svg", { viewBox: "0 0 10 10" }, svg("circle", { cx: 5, cy: 5, r: 5, fill: COLOURS[at] }));
  return el("div.legend", {}, names.map((name, at) => el("span", {}, key(at), name)));
}

// Round values that span these ones and zero.
function ticksFor(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (high - low || 1) / 5;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.max(2, Math.ceil(high / step) - first + 1) }, (_, at) => (first + at) * step);
}

function onAxes({ type, series, axis_config: { categories, x_label: across, y_label: up } }) {
  const ticks = ticksFor(series.flatMap(({ data }) => data.map((point) => point.value)));
  const slot = (WIDTH - LEFT) / categories.length;
  const x = (label) => LEFT + slot * (categories.indexOf(label) + 0.5);
  const y = (value) => HEIGHT - ((HEIGHT - TOP) * (value - ticks[0])) / (ticks.at(-1) - ticks[0]);
  const longest = LETTER * Math.max(...categories.map((label) => label.length));
  const slanted = longest > slot - 4;
  const bottom = HEIGHT + 40 + (slanted ? longest * 0.64 : 0);

  function marks({ name, data }, at) {
    const fill = COLOURS[at];
    const width = (0.75 * slot) / series.length;
    if (type === "bar") {
      return data.map((point) => svg("rect", {
        class: "mark", fill, width, x: x(point.label) + width * (at - series.length / 2),
        y: Math.min(y(point.value), y(0)), height: Math.abs(y(point.value) - y(0)),
      }, tip(point, name)));
    }
    const points = data.map((point) => `${x(point.label)},${y(point.value)}`).join(" ");
    const floor = `${x(data.at(-1).label)},${y(0)} ${x(data[0].label)},${y(0)}`;
    return [
      type === "area" && svg("polygon", { points: `${points} ${floor}`, fill, opacity: 0.25 }),
      svg("polyline", { points, fill: "none", stroke: fill, "stroke-width": 2 }),
      data.map((point) => svg("circle", { class: "mark", cx: x(point.label), cy: y(point.value), r: 3.5, fill }, tip(point, name))),
    ];
  }

  const words = (text, left, top, anchor, angle = 0) =>
    text && svg("text", { "text-anchor": anchor, transform: `translate(${left} ${top}) rotate(${angle})` }, text);
  return [
    svg("svg", { class: "axes", viewBox: `0 0 ${WIDTH} ${bottom}` },
      ticks.map((tick) => [
        svg("line", { x1: LEFT, x2: WIDTH, y1: y(tick), y2: y(tick) }),
        words(short(tick), LEFT - 7, y(tick) + 4, "end"),
      ]),
      series.map(marks),
      categories.map((label) => words(label, x(label), HEIGHT + 16, slanted ? "end" : "middle", slanted ? -40 : 0)),
      words(across, (LEFT + WIDTH) / 2, bottom - 4, "middle"),
      words(up, 10, HEIGHT / 2, "middle", -90)),
    series.length > 1 && legend(series.map(({ name }) => name)),
  ];
}

// Each slice is a dash of a circle's outline, which is as thick as the circle is wide.
function pie({ segments }) {
  const total = segments.reduce((sum, { value }) => sum + value, 0);
  let start = 0;
  const slices = segments.map((segment, at) => {
    const dash = { "stroke-dasharray": `${segment.value / total} 1`, "stroke-dashoffset": -start };
    start += segment.value / total;
    const outline = { r: 0.5, pathLength: 1, fill: "none", stroke: COLOURS[at], transform: "rotate(-90)" };
    return svg("circle", { class: "mark", ...outline, ...dash }, tip(segment));
  });
  return [
    svg("svg", { class: "pie", viewBox: "-1 -1 2 2" }, slices),
    legend(segments.map(({ label, value }) => `${label}: ${full(value)}`)),
  ];
}

export const chart = ({ title, chart }) =>
  el("figure.chart", {}, el("figcaption", {}, title), chart.type === "pie" ? pie(chart) : onAxes(chart));
