// The controls. The part of the address after # can set `tick`, `colour` and `plane`.

const FRAME_MILLISECONDS = 90;
const FIGURES = {
  cells: "live",
  entities: "entities",
  strays: "strays",
  splits: "splits",
  merges: "merges",
  handovers: "handovers",
};

const map = new MapView(byId("map"));
const view = { frame: 0, mode: "load", plane: "01", dots: true, report: false, pointer: null };
let shown; // the space, and what has been worked out from it
let timer = null;

const tickOf = (frame) => frame.counters.ticks - 1;
const choices = (id) => [...byId(id).children].map((button) => button.value);
const following = (id) => choices(id)[(choices(id).indexOf(view[id]) + 1) % choices(id).length];

function drawTip(scene) {
  const picked = view.pointer ? map.pick(scene, view.pointer) : {};
  const tip = byId("tip");
  tip.textContent = describe(picked, shown.space.setting.dimensions);
  tip.hidden = !tip.textContent;
  if (!tip.hidden) {
    const place = (at, length, room) => `${Math.max(at + 16 + length > room ? at - 16 - length : at + 16, 0)}px`;
    tip.style.left = place(view.pointer[0], tip.offsetWidth, map.size[0]);
    tip.style.top = place(view.pointer[1], tip.offsetHeight, map.size[1]);
  }
  return picked.cell;
}

function drawControls(frame) {
  for (const id of ["mode", "plane"]) {
    for (const button of byId(id).children) button.ariaPressed = button.value === view[id];
  }
  byId("dots").ariaPressed = view.dots;
  byId("explain").ariaPressed = view.report;
  byId("report").hidden = !view.report;
  byId("play").textContent = timer === null ? "Play" : "Pause";
  byId("time").value = view.frame;
  byId("tick").textContent = `tick ${whole(tickOf(frame))} of ${whole(tickOf(shown.space.frames.at(-1)))}`;
  const figure = ([name, field]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, whole(frame.counters[field])));
  byId("figures").replaceChildren(...Object.entries(FIGURES).map(figure));
  byId("legend").replaceChildren(...legendOf(view.mode, frame, shown.fullLoad));
}

function update(changes = {}) {
  Object.assign(view, changes);
  view.frame = clamp(view.frame, 0, shown.space.frames.length - 1);
  const frame = shown.space.frames[view.frame];
  drawControls(frame);
  map.axes = [...view.plane].map(Number);
  if (map.fitted || changes.plane) map.fit(shown.bounds);
  const colour = (cell) => cellColour(cell, view.mode, shown.fullLoad);
  const dotColour = (dot) => (view.mode === "rank" ? rankColour(dot.rank, 80) : ENTITY_COLOUR);
  map.draw(sceneOf(frame), colour, view.dots && dotColour, drawTip(sceneOf(frame)));
  shown.charts.forEach((chart) => chart.draw(tickOf(frame)));
}

function pause() {
  clearInterval(timer);
  timer = null;
}

function go(frame) {
  pause();
  update({ frame });
}

function seek(tick) {
  const distances = shown.space.frames.map((frame) => Math.abs(tickOf(frame) - tick));
  go(distances.indexOf(Math.min(...distances)));
}

function playOrPause() {
  if (timer !== null) return go(view.frame);
  const last = shown.space.frames.length - 1;
  const advance = () => (view.frame + 1 < last ? update({ frame: view.frame + 1 }) : go(last));
  timer = setInterval(advance, FRAME_MILLISECONDS);
  update({ frame: view.frame === last ? 0 : view.frame });
}

function zoom(factor, pixel) {
  map.zoom(factor, pixel);
  update();
}

function fit() {
  map.fit(shown.bounds);
  update();
}

function showSpace(space) {
  pause();
  const loads = (part) => greatest(part.cells, (cell) => cell[2]);
  const heaviest = greatest(space.frames, (frame) => greatest(frame.parts, loads));
  shown = {
    space,
    bounds: boundsOf(space),
    fullLoad: Math.min(heaviest, space.setting.split_at ?? Infinity) || 1,
    charts: CHARTS.map((kind) => new Chart(kind, space.curve, seek)),
  };
  byId("charts").replaceChildren(...shown.charts.map((chart) => chart.figure));
  map.period = space.setting.period;
  byId("plane").hidden = space.setting.dimensions < 3;
  byId("time").max = space.frames.length - 1;
  // The first frame is often empty, so it opens where there is most to see.
  const sizes = space.frames.map(({ counters }) => counters.live * counters.entities);
  update({ frame: run.failure ? Infinity : sizes.lastIndexOf(Math.max(...sizes)), plane: "01" });
}

const KEYS = {
  " ": playOrPause,
  arrowleft: (event) => go(view.frame - (event.shiftKey ? 10 : 1)),
  arrowright: (event) => go(view.frame + (event.shiftKey ? 10 : 1)),
  home: () => go(0),
  end: () => go(Infinity),
  "+": () => zoom(1.25),
  "=": () => zoom(1.25),
  "-": () => zoom(0.8),
  f: fit,
  c: () => update({ mode: following("mode") }),
  p: () => byId("plane").hidden || update({ plane: following("plane") }),
  e: () => update({ dots: !view.dots }),
  r: () => update({ report: !view.report }),
};

function listen() {
  addEventListener("keydown", (event) => {
    const action = KEYS[event.key.toLowerCase()];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action(event);
  });
  for (const id of ["mode", "plane"]) {
    for (const button of byId(id).children) button.onclick = () => update({ [id]: button.value });
  }
  byId("play").onclick = playOrPause;
  byId("fit").onclick = map.canvas.ondblclick = fit;
  byId("dots").onclick = KEYS.e;
  byId("explain").onclick = KEYS.r;
  byId("time").oninput = (event) => go(Number(event.target.value));
  byId("space").onchange = (event) => showSpace(run.spaces[event.target.selectedIndex]);

  map.canvas.onwheel = (event) => {
    event.preventDefault();
    zoom(1.002 ** -clamp(event.deltaY, -200, 200), [event.offsetX, event.offsetY]);
  };
  map.canvas.onpointerdown = (event) => update({ pointer: [event.offsetX, event.offsetY] });
  map.canvas.onpointerleave = () => update({ pointer: null });
  map.canvas.onpointermove = (event) => {
    const pointer = [event.offsetX, event.offsetY];
    if (event.buttons && view.pointer) map.pan(pointer[0] - view.pointer[0], pointer[1] - view.pointer[1]);
    update({ pointer });
  };
  new ResizeObserver(() => update()).observe(map.canvas);
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  const plane = { xy: "01", xz: "02", yz: "12" }[wanted.get("plane")];
  if (plane && !byId("plane").hidden) update({ plane });
  if (choices("mode").includes(wanted.get("colour"))) update({ mode: wanted.get("colour") });
  if (wanted.has("tick")) seek(Number(wanted.get("tick")));
}

byId("report").textContent = run.report;
byId("failure").textContent = `The run failed: ${run.failure}`;
byId("failure").hidden = run.failure === null;
byId("space").append(...run.spaces.map((space) => new Option(`Space ${space.number}`)));
byId("space").hidden = run.spaces.length < 2;
if (run.spaces.length > 0) {
  showSpace(run.spaces[0]);
  followAddress();
  listen();
} else {
  document.querySelectorAll("header > :not(h1), aside, footer, #legend").forEach((part) => (part.hidden = true));
  byId("report").prepend("No cell space has ticked, so there are no cells to show.\n\n");
  byId("report").hidden = false;
}
