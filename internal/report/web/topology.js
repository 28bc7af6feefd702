// The network at the cursor: a directed graph, and the faults in force with
// their rules.
"use strict";

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// arrow draws one direction of a link, to the right of the line between the hosts.
function arrow(from, to, radius, state) {
  const length = Math.hypot(to.x - from.x, to.y - from.y), angle = Math.atan2(to.y - from.y, to.x - from.x) * 180 / Math.PI;
  const y = state === "faint" ? 0 : radius / 3.5, tip = length - radius - 3, mark = {cut: "✕", impaired: "≈"}[state];
  return shape("g", {class: "link " + state, "data-link": `${from.name}→${to.name}`, transform: `translate(${from.x} ${from.y}) rotate(${angle})`},
    shape("line", {x1: radius + 3, x2: tip, y1: y, y2: y}),
    state === "faint" ? "" : shape("path", {d: `M${tip} ${y}l-7 -3v6z`}),
    mark ? shape("text", {class: "mark", transform: `translate(${length * 0.45} ${y}) rotate(${-angle})`}, mark) : "");
}

function drawTopology(run, t, faults) {
  const names = [...run.nodes];
  if (run.faults.some(fault => fault.links?.some(link => link.includes(-1)))) names.push("clients");
  const crowded = names.length > 7, radius = crowded ? 15 : 22, ring = crowded ? 128 : 105;
  const hosts = names.map((name, i) => {
    const angle = 2 * Math.PI * i / names.length - Math.PI / 2;
    return {name, x: ring * Math.cos(angle), y: ring * Math.sin(angle)};
  });
  const harm = new Map();
  for (const fault of faults) {
    for (const link of fault.links ?? []) {
      const key = link.map(i => names.at(i)).join();
      if (harm.get(key) !== "cut") harm.set(key, fault.total ? "cut" : "impaired");
    }
  }
  const links = hosts.flatMap(from => hosts.filter(to => to !== from).map(to => {
    const back = harm.get([to.name, from.name].join());
    return arrow(from, to, radius, harm.get([from.name, to.name].join()) ?? (back === "cut" ? "one-way" : crowded && !back ? "faint" : "whole"));
  }));
  links.sort((a, b) => b.matches(".faint") - a.matches(".faint"));
  const nodes = hosts.map(({name, x, y}, i) => {
    const {role = "", term} = i < run.nodes.length ? run.stateAt(i, t) : {}, hit = faults.find(fault => fault.nodes?.includes(name) && takesOut(fault));
    const caption = hit?.kind ?? (crowded ? role.replace("follower", "") : role + (term ? `, term ${term}` : ""));
    // A caption is above or below its node, or in a crowd away from the middle.
    const place = crowded ? {x: x / ring * (radius + 27), y: y / ring * (radius + 11)} : {x: x / 7, y: (y < -1 ? -1 : 1) * (radius + 11)};
    return shape("g", {class: hit ? "hit" : role, transform: `translate(${x} ${y})`},
      shape("circle", {r: radius}), shape("text", {class: "name"}, name),
      shape("text", {class: "caption", ...place}, caption));
  });
  const half = crowded ? 208 : 170, top = -ring - radius - 22, bottom = Math.max(...hosts.map(host => host.y)) + radius + 22;
  byId("topology").setAttribute("viewBox", `${-half} ${top} ${2 * half} ${bottom - top}`);
  byId("topology").replaceChildren(...links, ...nodes);
}

const describeFault = fault => element("p", "", element("b", "", fault.text ?? fault.kind), element("div", "hint", `from ${timeText(fault.from)} to ${timeText(fault.to)}`));

function describeRules(fault) {
  const parts = [];
  if (fault.rules) {
    parts.push(element("table", "",
      element("tr", "", element("th", "", "link"), element("th", "", "iptables rule"), element("th", "number", "packets")),
      ...fault.rules.sort((a, b) => a.link.localeCompare(b.link, "en", {numeric: true})).map(rule => {
        const fates = ["lost", "delayed", "duplicated"].filter(fate => rule[fate]).map(fate => element("div", "hint", `${rule[fate]} ${fate}`));
        return element("tr", "", element("td", "", rule.link), element("td", "", element("code", "", rule.text)), element("td", "number", `${rule.packets}`, ...fates));
      })), element("p", "hint", `Packets are counted up to ${timeText(fault.countedAt)}.`));
  }
  if (fault.rulesOmitted) parts.push(element("p", "hint", `${fault.rulesOmitted} more rules are in faults.jsonl.`));
  return parts;
}

function showMoment(t) {
  const [run] = runs, pixel = (view.to - view.from) / 400;
  const near = spans => spans.filter(span => span.from - pixel <= t && t <= span.to + pixel);
  const faults = run.faults.filter(fault => fault.from <= t && t <= fault.to);
  byId("cursor").textContent = timeText(t);
  drawTopology(run, t, faults);
  byId("in-force").replaceChildren(
    ...faults.length ? faults.map(describeFault) : [element("p", "", "No fault is in force.")],
    ...near(run.outages).map(outage => element("p", "", element("b", "invalid", "outage"), ` No write succeeds${outage.group ? ` in group ${outage.group}` : ""} for ${timeText(outage.to - outage.from)}.`)),
    ...near(run.notes).map(note => element("p", "", element("b", "", note.kind), " " + (note.text ?? ""))),
    ...faults.flatMap(describeRules),
    ...near(run.findings).map(finding => element("p", "", element("b", "invalid", finding.kind), " " + finding.text)));
}

if (runs.length) {
  view.onCursor.push(showMoment);
  showMoment(view.cursor);
}
