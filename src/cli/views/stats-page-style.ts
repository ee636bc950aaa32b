export const PAGE_STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #1c2330; --soft: #5d687a; --rule: #e2e6ec;
  --work: #2f6bd8; --open: #0d8468; --wait: #eda437; --on-bar: #fff }
@media (prefers-color-scheme: dark) { :root { --page: #12151b; --card: #1b2029; --ink: #e7ebf2; --soft: #97a2b4;
  --rule: #2d3542; --work: #6ea0f7; --open: #46cba9; --wait: #d9952f; --on-bar: #10141b } }
* { box-sizing: border-box }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif }
main { max-width: 1180px; margin: auto; padding: 32px 20px }
h1 { margin: 0; font-size: 28px; overflow-wrap: anywhere }
h2 { margin: 0 0 10px; font-size: 17px }
small, .period, .note, .tools, thead { color: var(--soft); font-weight: 400 }
.period { margin: 0 0 20px }
.note { margin: 12px 0 0; font-size: 13px }
.verdict, section { margin: 0 0 20px; padding: 18px 20px; background: var(--card); border: 1px solid var(--rule); border-radius: 10px }
.verdict { font-size: 17px; border-left: 5px solid var(--wait) }
.wide { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 8px 10px; text-align: right; border-bottom: 1px solid var(--rule) }
thead th { font-size: 13px; font-weight: 500 }
th:first-child { padding-left: 0; text-align: left }
.share { width: 200px }
.share span { float: left; width: 130px; height: 8px; margin: 7px 8px 0 0; background: var(--rule); border-radius: 4px }
.share i { display: block; height: 100%; background: var(--work); border-radius: 4px }
.slowest .share i { background: var(--wait) }
.tools { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 8px; margin-bottom: 10px; font-size: 13px }
.tools p { margin: 0 }
.tools input { vertical-align: middle; accent-color: var(--work) }
.key { display: inline-block; width: 10px; height: 10px; margin: 0 6px 0 14px; border-radius: 2px; background: var(--work) }
.key:first-child { margin-left: 0 }
.key.wait { background: var(--wait) }
.key.open, .lane i.open { background: var(--open) }
.chart { display: flex }
.names { flex: none; max-width: 200px }
.names div, .lane { height: 72px; border-top: 1px solid var(--rule) }
.names div { padding: 14px 18px 0 0 }
.names b, .names small { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap }
#view { flex: 1; min-width: 0; overflow-x: auto }
#tracks { overflow: hidden }
.lane { position: relative }
.lane svg { position: absolute; top: 6px; width: 100%; height: 34px; fill: var(--wait) }
.lane svg.bars { top: 43px; height: 22px; fill: var(--work) }
.bars .open { fill: var(--open) }
.lane i { position: absolute; top: 43px; min-width: 1px; height: 22px; overflow: hidden; background: var(--work); border-radius: 3px }
.lane i:has(b) { border-right: 1px solid var(--card) }
.lane i:hover { z-index: 1; outline: 2px solid var(--ink) }
.lane i b { display: block; padding: 0 5px; overflow: hidden; color: var(--on-bar); font: 500 12px/22px system-ui, sans-serif;
  text-overflow: ellipsis; white-space: nowrap }
#axis { position: relative; height: 30px; border-top: 1px solid var(--soft); color: var(--soft); font-size: 12px }
#axis span { position: absolute; padding: 6px 0 0 4px; border-left: 1px solid var(--soft); white-space: nowrap }
`;

/** Zooms about the middle of the view, and labels the axis at round times. */
export const PAGE_SCRIPT = `
const [zoom, view, tracks, axis] = ["zoom", "view", "tracks", "axis"].map((id) => document.getElementById(id));
function draw() {
  const middle = (view.scrollLeft + view.clientWidth / 2) / tracks.clientWidth;
  tracks.style.width = 100 * 2 ** zoom.value + "%";
  view.scrollLeft = middle * tracks.clientWidth - view.clientWidth / 2;
  const start = Number(axis.dataset.start), length = Math.max(axis.dataset.end - start, 1);
  const least = (length / tracks.clientWidth) * 110;
  const steps = [0.01, 0.05, 0.2, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10800, 21600, 43200].map((s) => s * 1000);
  const step = steps.find((s) => s >= least) ?? Math.ceil(least / 864e5) * 864e5;
  const [from, to] = [length > 864e5 ? 5 : 11, step < 1000 ? 22 : step < 6e4 ? 19 : step < 864e5 ? 16 : 10];
  axis.replaceChildren();
  for (let at = Math.ceil(start / step) * step; at <= start + length - least * 0.6; at += step) {
    const tick = axis.appendChild(document.createElement("span"));
    tick.style.left = (100 * (at - start)) / length + "%";
    tick.textContent = new Date(at).toISOString().slice(from, to).replace("T", " ");
  }
}
if (zoom) { zoom.oninput = onresize = draw; draw(); }
`;
