// How cells are coloured, and the legend that says so.

const RAMP = [[18, 28, 50], [27, 68, 116], [22, 122, 138], [150, 150, 62], [222, 112, 48]];
const STATE_COLOURS = ["#1c3552", "#d9772e", "#2c9c7a", "#8d6ad6", "#6b2440"];
const ENTITY_COLOUR = "#eef6ff";
const STRAY_COLOUR = "#ff5c8a";

function rampColour(share) {
  const place = Math.sqrt(clamp(share, 0, 1)) * (RAMP.length - 1);
  const low = Math.min(Math.floor(place), RAMP.length - 2);
  const mix = (value, channel) => value + (RAMP[low + 1][channel] - value) * (place - low);
  return `rgb(${RAMP[low].map(mix).map(Math.round)})`;
}

// Steps of the golden angle keep neighbouring ranks far apart in hue.
const rankColour = (rank, lightness = 33) => `hsl(${(205 + rank * 137.5) % 360} 55% ${lightness}%)`;

function cellColour(cell, mode, fullLoad) {
  if (mode === "state") return STATE_COLOURS[cell.state];
  return mode === "rank" ? rankColour(cell.rank) : rampColour(cell.load / fullLoad);
}

function key(background, text, shape = "") {
  const swatch = element("i");
  swatch.style.background = background;
  return element("span", { className: `key ${shape}` }, swatch, text);
}

function legendOf(mode, frame, fullLoad) {
  const { entities, strays, cells } = sceneOf(frame);
  const ramp = `linear-gradient(to right, ${[0, 0.1, 0.25, 0.5, 0.75, 1].map(
    (share) => `${rampColour(share)} ${share * 100}%`,
  )})`;
  const keys = {
    load: () => [key(ramp, `load 0 to ${digits(fullLoad, 4)}`, "ramp")],
    state: () => STATES.map((name, state) => key(STATE_COLOURS[state], name)),
    rank: () => frame.parts.slice(0, 16).map(({ rank }) => key(rankColour(rank), `rank ${rank}`)),
  }[mode]();
  const some = (shown, all) => (shown < all ? `${whole(shown)} of ${whole(all)}` : whole(shown));
  const live = cells.filter((cell) => cell.state !== AWAITED).length;
  keys.push(key(ENTITY_COLOUR, `${some(entities.length, frame.counters.entities)} entities`, "round"));
  if (strays.length > 0) keys.push(key(STRAY_COLOUR, "strays", "round"));
  if (live < frame.counters.live) keys.push(`${some(live, frame.counters.live)} cells`);
  return keys;
}
