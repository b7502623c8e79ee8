// The recorded run, and small tools. The scripts of this folder are joined into one module.

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);

const STATES = ["live", "splitting", "merging", "moving to another rank", "awaited"];
const AWAITED = 4;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const greatest = (items, value) => items.reduce((most, item) => Math.max(most, value(item)), 0);
const whole = (value) => Math.round(value).toLocaleString("en");
const digits = (value, count) => String(Number(value.toPrecision(count)));

function duration(seconds) {
  const [size, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e-3, "ms"] : [1e-6, "µs"];
  return `${digits(seconds / size, 3)} ${unit}`;
}

function decodeDots([origin, base64], dimensions, rank) {
  const view = new DataView(Uint8Array.from(atob(base64), (c) => c.charCodeAt(0)).buffer);
  const size = 8 + 4 * dimensions;
  return Array.from({ length: view.byteLength / size }, (_, row) => ({
    id: view.getBigUint64(row * size, true),
    at: origin.slice(0, dimensions).map((start, axis) => start + view.getFloat32(row * size + 8 + 4 * axis, true)),
    rank,
  }));
}

// All ranks' parts of a frame as one. It is decoded when it is first shown.
function sceneOf(frame) {
  const cell = (rank) => ([min, side, load, entities, strays, state]) =>
    ({ min, side, load, entities, strays, state, rank });
  return (frame.scene ??= {
    cells: frame.parts.flatMap((part) => part.cells.map(cell(part.rank))),
    entities: frame.parts.flatMap((part) => decodeDots(part.entities, frame.dimensions, part.rank)),
    strays: frame.parts.flatMap((part) => decodeDots(part.strays, frame.dimensions, part.rank)),
  });
}

// The box that the view starts with: around the entities of the whole run, or else the cells.
function boundsOf(space) {
  const stride = Math.ceil(space.frames.length / 24);
  const some = space.frames.filter((_, index, all) => (all.length - 1 - index) % stride === 0);
  const scenes = some.map(sceneOf);
  const points = scenes.flatMap((scene) => scene.entities.map((dot) => dot.at));
  const corners = (cell) => [cell.min, cell.min.map((value) => value + cell.side)];
  if (points.every((point) => String(point) === String(points[0]))) {
    scenes.forEach((scene) => scene.cells.forEach((cell) => points.push(...corners(cell))));
  }
  return [0, 1, 2].map((axis) => {
    const values = Float64Array.from(points, (point) => point[axis] ?? 0).sort();
    // A few that have flown far off would leave the rest too small to see.
    const skipped = Math.floor(values.length / 1000);
    return [values[skipped] ?? 0, values[values.length - 1 - skipped] ?? 1];
  });
}

// Gives a canvas the pixels of its place on the page, and clears it.
function contextOf(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}
