// What every part of a page shares: the runs, the window of time and the cursor.
// Text from a run reaches the page only as text nodes, never as markup.
"use strict";

const byId = id => document.getElementById(id);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const timeText = t => t.toFixed(3) + " s";
const colour = name => getComputedStyle(document.documentElement).getPropertyValue("--" + name).trim();

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// countUntil counts the items of a list, sorted by time, that begin by t.
function countUntil(items, t) {
  let low = 0, high = items.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].from <= t) low = middle + 1; else high = middle;
  }
  return low;
}

const runs = [...document.querySelectorAll(".timeline")].map(root => {
  const run = {
    root, faults: [], findings: [], outages: [], elections: [], notes: [], stalls: [], groups: [],
    ...JSON.parse(root.querySelector(".digest").textContent).timeline,
  };
  run.notable = run.notes.filter(note => !["created", "ready", "bind", "healed", "settled", "finished"].includes(note.kind));
  for (const group of run.groups) group.lanes = group.lanes.map(lane => lane ?? []);
  const changes = group => group.lanes.reduce((sum, lane) => sum + lane.length, 0);
  const suspect = [...run.findings, ...run.outages].find(span => span.group)?.group;
  run.group = run.groups.find(group => group.name === suspect) ?? [...run.groups].sort((a, b) => changes(b) - changes(a))[0];
  // The charts of terms, rates and latency are those of the chosen group.
  run.loads = new Map(Object.entries(run.groupLoads ?? {}));
  run.chosenLoad = () => run.loads.get(run.group?.name) ?? run.load;
  run.inGroup = span => !span.group || span.group === run.group?.name;
  run.stateAt = (node, t) => run.group?.lanes[node][countUntil(run.group.lanes[node], t) - 1] ?? {};
  return run;
});

const view = {
  end: Math.max(0.001, ...runs.map(run => run.end)),
  from: 0,
  to: 0,
  pinned: runs[0]?.focus ?? Number.MAX_SAFE_INTEGER, // where the cursor rests when the pointer leaves
  cursor: 0,
  onZoom: [],
  onCursor: [],

  zoom(from, to) {
    const width = clamp(to - from, 0.001, this.end);
    this.from = clamp((from + to - width) / 2, 0, this.end - width);
    this.to = this.from + width;
    this.onZoom.forEach(listener => listener());
    this.point(this.cursor);
  },
  point(t) {
    this.cursor = t;
    this.onCursor.forEach(listener => listener(t));
  },
  pin(t) {
    this.pinned = clamp(t, 0, runs.length ? this.end : Infinity);
    this.point(this.pinned);
    const half = (this.to - this.from) / 2;
    if (t < this.from || t > this.to) this.zoom(t - half, t + half);
  },
};
view.to = view.end;
view.cursor = view.pinned;

if (byId("zoom-all")) {
  const moments = runs.flatMap(run => [run.faults, run.findings, run.outages, run.elections, run.notable].flat())
    .flatMap(span => [span.from, span.to]).sort((a, b) => a - b);
  const scale = by => {
    const half = (view.to - view.from) * by / 2;
    view.zoom(view.pinned - half, view.pinned + half);
  };
  byId("zoom-in").onclick = () => scale(0.5);
  byId("zoom-out").onclick = () => scale(2);
  byId("zoom-all").onclick = () => view.zoom(0, view.end);
  byId("next").onclick = () => view.pin(moments.find(t => t > view.pinned) ?? view.end);
  byId("previous").onclick = () => view.pin(moments.findLast(t => t < view.pinned) ?? 0);
}

// A button with a time moves the cursor there. One with a span zooms to it too.
document.addEventListener("click", event => {
  const {from, to} = event.target.dataset;
  if (from === undefined) return;
  if (to !== undefined && runs.length) {
    const end = Math.min(+to, view.end), margin = Math.max((end - from) / 4, 0.4);
    view.zoom(from - margin, end + margin);
    view.pin((+from + end) / 2);
    runs[0].root.scrollIntoView({block: "nearest"});
  } else {
    view.pin(+from);
  }
});
