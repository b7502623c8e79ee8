// Uses a replay as a person would, and puts the outcome in the page's title.

const find = (selector) => document.querySelector(selector);
const text = (selector) => find(selector).textContent;
const visible = (selector) => find(selector).checkVisibility();
const picture = () => find("#map").toDataURL();
const press = (key) => dispatchEvent(new KeyboardEvent("keydown", { key }));

function check(holds, what) {
  if (!holds) throw new Error(what);
}

async function report(checks) {
  let outcome = "passed";
  addEventListener("error", (event) => (outcome = event.message));
  try {
    await checks();
  } catch (error) {
    outcome = error.stack;
  }
  document.title = outcome;
}

// At a share of the element's width and height.
function point(selector, Kind, type, [across, down], more = {}) {
  const { x, y, width, height } = find(selector).getBoundingClientRect();
  const place = { clientX: x + across * width, clientY: y + down * height };
  find(selector).dispatchEvent(new Kind(type, { ...place, ...more }));
}

function changesPicture(what, action) {
  const before = picture();
  action();
  check(picture() !== before, `${what} changes the picture`);
}

function strayPixels() {
  const { width, height } = find("#map");
  const pixels = find("#map").getContext("2d").getImageData(0, 0, width, height).data;
  return new Uint32Array(pixels.buffer).filter((pixel) => pixel === 0xff8a5cff).length;
}

function checkText(hostile) {
  check(text("#report").includes(hostile), "the span's name is in the report");
  check(document.images.length === 0 && document.scripts.length === 3, "text made no elements");
}

function withoutCells(hostile) {
  checkText(hostile);
  check(visible("#report") && !visible("#play") && !visible("#failure"), "only the report shows");
}

async function withCells(hostile) {
  checkText(hostile);
  check(visible("#failure") && text("#failure").endsWith(hostile), "the failure shows");
  check(text("#tick") === "tick 29 of 29", "a failed run opens at its end");

  changesPicture("Home", () => press("Home"));
  check(text("#tick") === "tick 0 of 29" && strayPixels() === 0, "no strays at first");
  point("#map", PointerEvent, "pointermove", [0.3, 0.5]);
  check(visible("#tip") && text("#tip").includes("Cell at (0, 0, 0), side 16"), text("#tip"));
  check(text("#tip").includes("1,000 entities"), text("#tip"));
  point("#map", PointerEvent, "pointerleave", [0, 0]);
  check(!visible("#tip"), "the details go with the pointer");
  press("ArrowRight");
  press("ArrowRight");
  check(text("#tick") === "tick 2 of 29" && strayPixels() > 100, "strays are marked");

  find("#time").value = 12;
  find("#time").dispatchEvent(new Event("input"));
  check(text("#tick") === "tick 12 of 29", "the slider moves time");
  const fitted = picture();
  changesPicture("the wheel", () => point("#map", WheelEvent, "wheel", [0.2, 0.2], { deltaY: -99 }));
  point("#map", PointerEvent, "pointerdown", [0.01, 0.01]);
  changesPicture("a drag", () => point("#map", PointerEvent, "pointermove", [0.1, 0.01], { buttons: 1 }));
  point("#map", PointerEvent, "pointerleave", [0, 0]);
  press("f");
  check(picture() === fitted, "fitting undoes both");
  for (const key of ["+", "c", "c", "e", "p", "p"]) changesPicture(key, () => press(key));
  check(text("#legend").includes("rank 0") && text("#plane [aria-pressed=true]") === "YZ", "choices");

  check(text("#charts").includes("Tick time") && text("#charts").includes("standby"), "charts");
  point("#charts canvas", PointerEvent, "pointerdown", [0.69, 0.5], { buttons: 1 });
  check(text("#tick") === "tick 20 of 29", "a chart moves time");
  press(" ");
  check(text("#play") === "Pause", "it plays");
  await new Promise((resolve) => setTimeout(resolve, 2000));
  check(text("#tick") === "tick 29 of 29" && text("#play") === "Play", "it stops at the end");

  find("#space").selectedIndex = 1;
  find("#space").dispatchEvent(new Event("change"));
  check(!visible("#plane") && text("#legend").includes("10 entities"), "the second space is flat");
  press("r");
  check(visible("#report"), "the report opens");
}
