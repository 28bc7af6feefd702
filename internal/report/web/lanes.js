// The marks that are laid under the charts: spans in rows, and outages across
// all of them. Each role has a height and a pattern as well as a colour.
"use strict";

function hatching(name, gap) {
  const tile = Object.assign(document.createElement("canvas"), {width: gap, height: gap});
  const pen = tile.getContext("2d");
  pen.fillStyle = pen.strokeStyle = colour(name);
  pen.globalAlpha = 0.3;
  pen.fillRect(0, 0, gap, gap);
  pen.globalAlpha = 1;
  for (const shift of [-gap, 0, gap]) {
    pen.moveTo(shift - 1, gap + 1);
    pen.lineTo(shift + gap + 1, -1);
  }
  pen.stroke();
  return pen.createPattern(tile, "repeat");
}

function inks() {
  return {
    "leader": {fill: colour("blue"), height: 0.8, text: colour("card")},
    "follower": {fill: colour("quiet"), height: 0.2},
    "candidate": {fill: hatching("orange", 5), height: 0.8},
    "pre-candidate": {fill: hatching("teal", 4), height: 0.45},
    "not seen": {fill: hatching("quiet", 8), height: 0.8},
    "fault": {fill: colour("violet-pale"), outline: colour("violet"), height: 0.8, text: colour("ink")},
    "event": {fill: colour("ink"), height: 0.7},
    "violation": {fill: colour("bad"), height: 0.55},
    "no write succeeds": {fill: colour("bad-wash"), height: 1},
    "outage": {fill: hatching("bad", 4), height: 0.55},
    "Rift starved of CPU": {fill: colour("soft"), height: 0.25},
    "election won": {fill: colour("ink"), diamond: true},
  };
}

// paint draws one mark between two x positions, on the row with that middle.
function paint(pen, ink, left, right, middle, rowHeight, label) {
  pen.fillStyle = ink.fill;
  if (ink.diamond) {
    const r = Math.min(rowHeight * 0.36, 6);
    pen.beginPath();
    [[-r, 0], [0, -r], [r, 0], [0, r]].forEach(([x, y]) => pen.lineTo(left + x, middle + y));
    pen.closePath();
    pen.fill();
    pen.strokeStyle = pen.halo ?? ink.fill;
    pen.stroke();
    return;
  }
  // However short a span is, it gets two pixels.
  const box = [left, middle - rowHeight * ink.height / 2, Math.max(right - left, 2), rowHeight * ink.height];
  pen.fillRect(...box);
  if (ink.outline) {
    pen.strokeStyle = ink.outline;
    pen.strokeRect(...box);
  }
  if (!label || !ink.text || right - left < 20) return;
  const indent = ink.outline ? 4 : 9; // a reign begins under its election's mark
  const fitting = label.find(text => pen.measureText(text).width < right - left - indent - 2);
  pen.fillStyle = ink.text;
  if (fitting) pen.fillText(fitting, left + indent, middle + 0.5);
}

// A row is a label and its marks: {from, to, ink, label}, where label lists
// texts from the longest to the shortest.
function paintRows(pen, area, graph, rows, ink) {
  const height = area.h / rows.length, [from, to] = graph.xAxisRange();
  const x = t => graph.toDomXCoord(clamp(t, from, to));
  Object.assign(pen, {font: "11px system-ui, sans-serif", textBaseline: "middle", lineWidth: 1, halo: colour("card")});
  rows.forEach((row, i) => {
    for (const mark of row.marks) {
      if (mark.to < from || mark.from > to) continue;
      paint(pen, ink[mark.ink] ?? ink.follower, x(mark.from), x(mark.to), area.y + (i + 0.5) * height, height, mark.label);
    }
  });
}

const takesOut = fault => fault.total || fault.kind === "exit";
const marksOf = (spans, ink) => spans.map(({from, to}) => ({from, to, ink}));
const faultMark = f => ({from: f.from, to: f.to, ink: "fault", label: [f.text, f.kind, f.kind.slice(0, 4) + "…", f.kind.slice(0, 3)]});

// Runs that are side by side get the same rows, so that their charts line up.
function eventRows(run) {
  const mostFaultRows = 6, faults = [{label: "faults", marks: []}];
  for (const fault of run.faults) {
    const free = faults.find(row => !(row.marks.at(-1)?.to > fault.from));
    if (!free && faults.length < mostFaultRows) faults.push({label: "", marks: []});
    (free ?? faults.at(-1)).marks.push(faultMark(fault));
  }
  const rows = [...faults];
  if (runs.some(any => any.notable.length)) rows.push({label: "other events", marks: marksOf(run.notable, "event")});
  for (const check of new Set(runs.flatMap(any => any.findings).map(finding => finding.kind))) {
    const marks = marksOf(run.findings.filter(finding => finding.kind === check), "violation");
    rows.push({label: marks.length ? "✕ " + check : check, marks});
  }
  for (const group of new Set(runs.flatMap(any => any.outages).map(outage => outage.group))) {
    rows.push({label: group ? `outages, ${group}` : "outages", marks: marksOf(run.outages.filter(outage => outage.group === group), "outage")});
  }
  if (runs.some(any => any.stalls.length)) rows.push({label: "Rift starved", marks: marksOf(run.stalls, "Rift starved of CPU")});
  return rows;
}

function nodeRows(run) {
  return run.nodes.map((name, node) => {
    const lane = run.group?.lanes[node] ?? [{from: 0}], hits = span => span.nodes?.includes(name);
    // Only a fault that takes the node out covers its role.
    const out = run.faults.filter(fault => hits(fault) && takesOut(fault));
    const states = lane.map((state, i) => ({
      from: state.from, to: lane[i + 1]?.from ?? run.end, ink: state.role,
      label: state.term ? [`term ${state.term}`, `${state.term}`] : ["leader"],
    }));
    for (const state of states) {
      const next = out[countUntil(out, state.from)];
      if (next?.from < state.to && next.to >= state.to) state.to = next.from; // or half a label would show
    }
    const won = run.elections.filter(e => hits(e) && (e.kind ?? "") === run.group?.name);
    return {label: name, marks: [...states, ...out.map(faultMark), ...marksOf(won, "election won")]};
  });
}
