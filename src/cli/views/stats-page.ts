import { findNamed } from "../../protocol/formats/roles-tsv.ts";
import { instant } from "../../protocol/time.ts";
import type { History, Stats, Visit } from "../../report/stats.ts";
import { duration } from "../../text/duration.ts";
import { oneLine } from "../../text/wording.ts";
import { bottleneckText, periodText, STAT_TITLES, statCells, timeShare, workerTexts } from "./stats.ts";
import { PAGE_SCRIPT, PAGE_STYLE } from "./stats-page-style.ts";

/** Each is an element with a tooltip, and a browser slows down beyond this many. */
const DRAWN_STINTS = 20_000;
const DENSE_STINTS = 300;
const QUEUE_SLICES = 2000;

function html(text: string): string {
  return oneLine(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Where a time lies on the axis, in percent. */
type Scale = (at: number) => number;

function workBar(
  { label, handoffs, enqueued, dequeued, completed, state }: Visit,
  x: Scale,
  end: number,
  isDense: boolean,
): string {
  if (dequeued === undefined) return "";
  const until = completed ?? (state === "completed" ? dequeued : end);
  const name = handoffs > 1 ? `${label} +${handoffs - 1}` : label;
  const tip = `${name}: waited ${duration(dequeued - (enqueued ?? dequeued))}, ${state === "completed" ? `worked ${duration(until - dequeued)}` : "in process"}`;
  const width = Math.max(x(until) - x(dequeued), 0);
  const kind = state === "completed" ? "" : ' class="open"';
  // A box is at least a pixel wide, and thousands would paint an idle lane solid. A shape can be fainter than that.
  if (isDense)
    return `<rect${kind} x="${x(dequeued).toFixed(4)}%" width="${width.toFixed(4)}%" height="22"><title>${html(tip)}</title></rect>`;
  const style = `left:${x(dequeued).toFixed(4)}%;width:${width.toFixed(4)}%`;
  return `<i${kind} style="${style}" title="${html(tip)}">${width > 2 ? `<b>${html(name)}</b>` : ""}</i>`;
}

/** The most handoffs that waited at once in each slice of the axis. */
function queueDepths(visits: Visit[], x: Scale): number[] {
  const changes = visits.flatMap(({ enqueued, dequeued, handoffs, state }): [number, number][] => {
    if (enqueued === undefined || (dequeued === undefined && state !== "new")) return [];
    return dequeued === undefined
      ? [[enqueued, handoffs]]
      : [
          [enqueued, handoffs],
          [Math.max(dequeued, enqueued), -handoffs],
        ];
  });
  changes.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  let [depth, next] = [0, 0];
  return Array.from({ length: QUEUE_SLICES }, (_, slice) => {
    let peak = depth;
    for (
      let change = changes[next];
      change && x(change[0]) <= ((slice + 1) * 100) / QUEUE_SLICES;
      change = changes[++next]
    ) {
      depth += change[1];
      if (x(change[0]) >= 0) peak = Math.max(peak, depth);
    }
    return peak;
  });
}

function queueArea(depths: number[], deepest: number): string {
  const steps = depths
    .map((depth, slice) => (depth === depths[slice - 1] ? "" : `H${slice}V${deepest - depth}`))
    .join("");
  return `<svg viewBox="0 0 ${QUEUE_SLICES} ${deepest}" preserveAspectRatio="none" aria-hidden="true"><path d="M0 ${deepest}${steps}H${QUEUE_SLICES}V${deepest}Z"/></svg>`;
}

function swimlanes({ lanes, start: first, now: end }: History): string {
  if (!(end >= first)) return "<p>No mail has been delivered yet.</p>";
  const claims = Float64Array.from([...lanes.values()].flat(), ({ dequeued }) => dequeued ?? first).sort();
  const start = Math.max(first, claims.at(-DRAWN_STINTS) ?? first);
  const x: Scale = (at) => (100 * (at - start)) / Math.max(end - start, 1);
  const depths = [...lanes.values()].map((visits) => queueDepths(visits, x));
  const deepest = Math.max(1, ...depths.map((lane) => Math.max(...lane)));
  // Each worker has a track, and its role's queue is drawn on the first.
  const rows = [...lanes].flatMap(([role, visits], index) =>
    role.workers.map(({ name }, place) => ({
      name,
      queue: place === 0 ? (depths[index] ?? []) : undefined,
      // A removed worker's claims go on the first track.
      own: visits.filter(({ worker }) => worker === name || (place === 0 && !findNamed(role.workers, worker))),
    })),
  );
  const names = rows.map(
    ({ name, queue }) =>
      `<div><b>${html(name)}</b>${queue ? `<small>longest queue: ${Math.max(...queue)}</small>` : ""}</div>`,
  );
  const tracks = rows.map(({ own, queue }) => {
    const isDense = claims.length > DENSE_STINTS;
    const bars = own
      .filter(({ completed = end }) => completed >= start)
      .map((visit) => workBar(visit, x, end, isDense))
      .join("");
    return `<div class="lane">${queue ? queueArea(queue, deepest) : ""}${isDense ? `<svg class="bars">${bars}</svg>` : bars}</div>`;
  });
  const cut =
    start > first ? ` Only the last ${DRAWN_STINTS} claims are drawn, from ${instant(start).slice(0, 16)}.` : "";
  return `<div class="tools"><p><span class="key work"></span>working <span class="key open"></span>still in process <span class="key wait"></span>mail waiting${cut}</p>
<label>Zoom <input id="zoom" type="range" min="0" max="8" step="0.5" value="0"></label></div>
<div class="chart"><div class="names">${names.join("")}</div>
<div id="view"><div id="tracks">${tracks.join("\n")}<div id="axis" data-start="${start}" data-end="${end}"></div></div></div></div>`;
}

/** One page that needs no network. */
export function statsPage(title: string, stats: Stats, history: History): string {
  const rows = stats.roles.map((role) => {
    const share = Math.round(100 * timeShare(role, stats));
    const cells = statCells(role)
      .map((cell) => `<td>${cell}</td>`)
      .join("");
    return `<tr${role.role === stats.bottleneck ? ' class="slowest"' : ""}><th scope="row">${html(role.role)}</th>${cells}<td class="share"><span><i style="width:${share}%"></i></span>${share}%</td></tr>`;
  });
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>${html(title)}: handoffs</title><style>${PAGE_STYLE}</style></head>
<body><main><h1>${html(title)}</h1><p class="period">${html(periodText(stats))}</p>
<p class="verdict">${[bottleneckText(stats), ...workerTexts(stats)].map(html).join("<br>")}</p>
<section><h2>Roles</h2><div class="wide"><table><thead><tr><th scope="col">Role</th>${STAT_TITLES.map((name) => `<th scope="col">${name}</th>`).join("")}<th scope="col">Share of time</th></tr></thead>
<tbody>${rows.join("\n")}</tbody></table></div>
<p class="note">Wait runs from delivery to claim, work from claim to completion. Both are medians, and a batch counts once.</p></section>
<section><h2>Timeline <small>UTC</small></h2>${swimlanes(history)}</section></main><script>${PAGE_SCRIPT}</script></body></html>
`;
}
