// The timeline: a stack of dygraphs for each run, all on the same scales.
"use strict";

const dashes = [null, [6, 3], [2, 3], [8, 3, 2, 3], [4, 4]];
const figure = value => value == null ? "–" : (+value.toPrecision(3)).toLocaleString("en");

// Tables have a row for each time: the time, and a value for each series.
const tables = {
  terms(run) {
    const lanes = run.group?.lanes ?? [];
    const times = [...new Set(lanes.flat().map(state => state.from)).add(run.end)].sort((a, b) => a - b);
    return times.map(t => [t, ...lanes.map((_, node) => run.stateAt(node, t).term ?? null)]);
  },
  rates: (run, load = run.chosenLoad()) => load.counts.map((counts, i) => [i * load.step, ...counts.map(n => n / load.step)]),
  latency: (run, load = run.chosenLoad()) => load.micros.map((micros, i) => [i * load.step, ...micros.map(us => us ? us / 1000 : null)]),
};

// extent returns the lowest and highest value of a table, over every run.
function extent(name) {
  let low = Infinity, high = -Infinity;
  for (const row of runs.flatMap(run => run.tables[name])) {
    for (const value of row.slice(1)) {
      if (value != null) [low, high] = [Math.min(low, value), Math.max(high, value)];
    }
  }
  return low <= high ? [low, high] : null;
}

function swatch(draw) {
  const canvas = Object.assign(document.createElement("canvas"), {width: 44, height: 24});
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  draw(pen);
  return canvas;
}

// A Stack draws one run's charts into its element.
class Stack {
  constructor(run) {
    Object.assign(this, {run, ink: inks(), graphs: [], readouts: []});
    this.outages = [{marks: marksOf(run.outages.filter(run.inGroup), "no write succeeds")}];
    run.root.replaceChildren();

    this.rows(["Faults and violations"], eventRows(run), 19, run.outages.length ? ["no write succeeds"] : []);
    const nodes = nodeRows(run), used = new Set(nodes.flatMap(row => row.marks.map(mark => mark.ink)));
    this.rows([run.group ? "Roles" : "Nodes", this.groupChoice()], nodes, nodes.length > 7 ? 16 : 22, Object.keys(this.ink).filter(name => used.has(name)), true);

    const where = run.groups.length > 1 ? ` in ${run.group.name}` : "", whose = run.loads.has(run.group?.name) ? where : "";
    const terms = extent("terms"), rates = extent("rates"), latency = extent("latency") ?? [1, 10];
    if (terms && run.group) {
      const margin = Math.max(1, (terms[1] - terms[0]) * 0.06);
      this.lines("Term" + where, run.tables.terms, this.termSeries(), [Math.max(terms[0] - margin, 0), terms[1] + margin], {text: term => Number.isInteger(term) ? `${term}` : ""});
    }
    this.lines("Operations a second" + whose, run.tables.rates, [
      {name: "ok", color: colour("good"), fillGraph: true},
      {name: "failed or rejected", color: colour("orange"), strokePattern: dashes[1]},
      {name: "outcome unknown", color: colour("violet"), strokePattern: dashes[2]},
    ], [0, Math.max(rates[1], 1) * 1.08], {text: figure});
    this.lines(`Latency of ok operations${whose}, ms`, run.tables.latency, [
      {name: "median", color: colour("blue")},
      {name: "99th percentile", color: colour("orange"), strokePattern: dashes[1]},
      {name: "highest", color: colour("soft"), strokePattern: dashes[2], strokeWidth: 1},
    ], [latency[0] / 1.5, latency[1] * 1.5], {text: figure, logscale: true, timeAxis: true});
  }

  groupChoice() {
    const {run} = this;
    if (run.groups.length < 2) return "";
    const choice = element("select", "", ...run.groups.map(group => new Option(group.name, "", false, group === run.group)));
    choice.ariaLabel = "Raft group";
    choice.onchange = () => {
      run.group = run.groups[choice.selectedIndex];
      drawAll();
    };
    return choice;
  }

  // The nodes whose terms ran away stand out. Of many, the rest are grey.
  termSeries() {
    const {nodes, findings} = this.run, calm = ["blue", "teal", "violet", "good", "soft"];
    const suspects = findings.filter(finding => finding.kind === "terms" && this.run.inGroup(finding)).map(finding => finding.nodes?.[0]);
    return nodes.map((name, i) => {
      if (suspects.includes(name)) return {name, color: colour("orange"), strokeWidth: 2.5};
      return nodes.length > calm.length ? {name, color: colour("soft"), strokeWidth: 1} : {name, color: colour(calm[i]), strokePattern: dashes[i]};
    });
  }

  rows(title, rows, rowHeight, keys, timeAxis) {
    const legend = keys.map(name => element("span", "", swatch(pen => paint(pen, this.ink[name], this.ink[name].diamond ? 14 : 0, 22, 6, 14)), name));
    // dygraphs takes a tick's label as markup.
    const ticks = rows.map((row, i) => ({v: rows.length - i - 0.5, label: element("span", "", row.label).innerHTML}));
    this.add(title, legend, rows.length * rowHeight, [[0, null], [view.end, null]], {
      labels: ["time", "none"], valueRange: [0, rows.length], timeAxis, y: {ticker: () => ticks, drawGrid: false},
    }, rows);
  }

  lines(title, table, series, valueRange, {text, logscale, timeAxis}) {
    const times = table.map(row => ({from: row[0]}));
    const legend = series.map((line, i) => {
      const value = element("output", "");
      this.readouts.push(t => value.textContent = text(t > this.run.end ? null : table[countUntil(times, t) - 1]?.[i + 1]));
      return element("span", "", swatch(pen => {
        Object.assign(pen, {strokeStyle: line.color, lineWidth: line.strokeWidth ?? 1.5});
        pen.setLineDash(line.strokePattern ?? []);
        pen.stroke(new Path2D("M0 6H22"));
      }), line.name, value);
    });
    const y = {axisLabelFormatter: text, pixelsPerLabel: 26};
    if (logscale) y.ticker = () => [0.01, 0.1, 1, 10, 100, 1e3, 1e4].filter(v => v >= valueRange[0] && v <= valueRange[1]).map(v => ({v, label: text(v)}));
    this.add([title], legend, runs.length > 1 ? 72 : 92, table, {
      labels: ["time", ...series.map(line => line.name)], series: Object.fromEntries(series.map(line => [line.name, line])),
      valueRange, logscale: !!logscale, timeAxis, y, stepPlot: true, strokeWidth: 1.5, fillAlpha: 0.12, pointSize: 1.5,
    }, []);
  }

  add([title, ...beside], legend, height, table, {timeAxis, y, ...options}, rows) {
    const chart = element("div", "chart"), cursor = element("div", "cursor"), plot = element("div", "plot", chart, cursor);
    chart.style.height = height + (timeAxis ? 20 : 0) + "px";
    this.run.root.append(element("div", "legend", element("b", "", title), ...beside, ...legend), plot);
    const graph = new Dygraph(chart, table, {
      ...options, dateWindow: [view.from, view.to], legend: "never", highlightCircleSize: 0, xAxisHeight: 20, rightGap: 22,
      gridLineColor: colour("rule"), gridLineWidth: 1, axisLineColor: colour("rule"),
      axes: {
        x: {drawAxis: !!timeAxis, drawGrid: !rows.length, pixelsPerLabel: 60, axisLabelWidth: 52, axisLabelFormatter: t => +t.toFixed(4) + " s", ticker: Dygraph.numericLinearTicks},
        y: {axisLabelWidth: 76, ...y},
      },
      underlayCallback: (pen, area, graph) => {
        pen.save();
        paintRows(pen, area, graph, this.outages, this.ink);
        paintRows(pen, area, graph, rows, this.ink);
        pen.restore();
      },
      zoomCallback: (from, to) => view.zoom(from, to),
      interactionModel: {...Dygraph.defaultInteractionModel, dblclick: () => view.zoom(0, view.end), touchstart: null, touchmove: null, touchend: null},
    });
    const timeAt = event => clamp(graph.toDataXCoord(event.clientX - chart.getBoundingClientRect().left), view.from, view.to);
    plot.onmousemove = event => event.buttons || view.point(timeAt(event));
    let pressedAt;
    plot.addEventListener("mousedown", event => pressedAt = event.clientX, {capture: true});
    plot.onclick = event => Math.abs(event.clientX - pressedAt) < 3 && view.pin(timeAt(event));
    plot.onmouseleave = () => view.point(view.pinned);
    this.graphs.push({graph, valueRange: options.valueRange});
    this.readouts.push(t => {
      cursor.hidden = t < view.from || t > view.to;
      cursor.style.left = Math.round(graph.toDomXCoord(t)) + "px";
    });
  }
}

let stacks = [];

function drawAll() {
  for (const {graph} of stacks.flatMap(stack => stack.graphs)) graph.destroy();
  for (const run of runs) run.tables = Object.fromEntries(Object.entries(tables).map(([name, make]) => [name, make(run)]));
  stacks = runs.map(run => new Stack(run));
  view.point(view.cursor);
}

view.onZoom.push(() => {
  for (const {graph, valueRange} of stacks.flatMap(stack => stack.graphs)) {
    graph.updateOptions({dateWindow: [view.from, view.to], axes: {y: {valueRange}}});
  }
});
view.onCursor.push(t => stacks.forEach(stack => stack.readouts.forEach(show => show(t))));
for (const {root} of runs) {
  root.onkeydown = event => {
    const step = {ArrowLeft: -1, ArrowRight: 1}[event.key];
    if (step && event.target === root) view.pin(view.pinned + step * (view.to - view.from) / 100);
  };
}
matchMedia("(prefers-color-scheme: dark)").onchange = drawAll;
drawAll();
// The page's width may change as it loads, when it gets a scroll bar.
new ResizeObserver(() => {
  for (const {graph} of stacks.flatMap(stack => stack.graphs)) graph.resize();
  view.point(view.cursor);
}).observe(document.documentElement);
