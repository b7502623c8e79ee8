// The cells and entities of one frame, seen along one axis, with zoom and pan.

class MapView {
  centre = [0, 0];
  scale = 1; // pixels for one unit of length
  axes = [0, 1];
  period = [0, 0, 0];

  constructor(canvas) {
    this.canvas = canvas;
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  fit(bounds) {
    const ranges = this.axes.map((axis) => bounds[axis]);
    const scales = ranges.map(([low, high], side) => this.size[side] / (high - low));
    const scale = 0.84 * Math.min(...scales);
    this.centre = ranges.map(([low, high]) => (low + high) / 2);
    this.scale = Number.isFinite(scale) && scale > 0 ? scale : 1;
    this.fitted = true;
  }

  pan(dx, dy) {
    this.centre = [this.centre[0] - dx / this.scale, this.centre[1] + dy / this.scale];
    this.fitted = false;
  }

  // The point under the pixel stays where it is.
  zoom(factor, [x, y] = this.size.map((length) => length / 2)) {
    const [dx, dy] = [x - this.size[0] / 2, y - this.size[1] / 2];
    this.pan(-dx, -dy);
    this.scale *= factor;
    this.pan(dx, dy);
  }

  // Gives a function from a point to its pixel.
  projection() {
    const { centre, scale, axes, size } = this;
    return (point) => [
      size[0] / 2 + (point[axes[0]] - centre[0]) * scale,
      size[1] / 2 - (point[axes[1]] - centre[1]) * scale,
    ];
  }

  // The cells with their edges in pixels, cut to a periodic box. In 3D the last that covers a
  // pixel is the one seen: the smallest, and of those the heaviest.
  squares(scene) {
    const project = this.projection();
    const cells = scene.cells.toSorted((a, b) => b.side - a.side || a.load - b.load);
    return cells.map((cell) => {
      const max = cell.min.map((low, axis) => clamp(this.period[axis] || Infinity, low, low + cell.side));
      const [[left, bottom], [right, top]] = [project(cell.min), project(max)];
      return { cell, left, right, top, bottom };
    });
  }

  draw(scene, colourOf, dotColourOf, hovered) {
    const context = contextOf(this.canvas);
    const [width, height] = this.size;
    // Canvases lose precision far outside their edges.
    const rectangle = (square) => {
      const [left, right] = [square.left, square.right].map((x) => clamp(x, -9, width + 9));
      const [top, bottom] = [square.top, square.bottom].map((y) => clamp(y, -9, height + 9));
      return [left, top, right - left, bottom - top];
    };
    const squares = this.squares(scene);
    for (const square of squares) {
      const awaited = square.cell.state === AWAITED;
      context.fillStyle = awaited ? `${STRAY_COLOUR}20` : colourOf(square.cell);
      context.strokeStyle = awaited ? STRAY_COLOUR : "#9fc4ff48";
      context.setLineDash(awaited ? [5, 4] : []);
      context.fillRect(...rectangle(square));
      if (square.right - square.left > 3) context.strokeRect(...rectangle(square));
    }
    context.setLineDash([]);
    if (dotColourOf) this.drawDots(context, scene, dotColourOf);
    context.strokeStyle = "#fff";
    context.lineWidth = 2;
    const outlined = squares.find((square) => square.cell === hovered);
    if (outlined) context.strokeRect(...rectangle(outlined));
    this.drawRuler(context);
  }

  drawDots(context, scene, colourOf) {
    const project = this.projection();
    const disc = (dot, radius) => {
      context.beginPath();
      context.arc(...project(dot.at), radius, 0, 2 * Math.PI);
    };
    const radius = scene.entities.length > 300 ? 1.4 : 2.4;
    context.globalAlpha = 0.8;
    for (const dot of scene.entities) {
      context.fillStyle = colourOf(dot);
      disc(dot, radius);
      context.fill();
    }
    context.globalAlpha = 1;
    context.fillStyle = context.strokeStyle = STRAY_COLOUR;
    for (const dot of scene.strays) {
      disc(dot, 2);
      context.fill();
      disc(dot, 5);
      context.stroke();
    }
  }

  drawRuler(context) {
    const [width, height] = this.size;
    const power = 10 ** Math.floor(Math.log10(120 / this.scale));
    const length = power * ([5, 2].find((step) => step * power * this.scale <= 120) ?? 1);
    const [across, up] = this.axes.map((axis) => "xyz"[axis]);
    context.fillStyle = "#e4e9f1";
    context.font = "11px system-ui, sans-serif";
    context.textAlign = "right";
    context.fillRect(width - 16 - length * this.scale, height - 16, length * this.scale, 2);
    context.fillText(`${across} →  ${up} ↑    ${digits(length, 1)}`, width - 16, height - 22);
  }

  // The cell that is seen at a pixel, how many lie behind it, and an entity that is near.
  pick(scene, [x, y]) {
    const project = this.projection();
    const distance = (dot) => Math.hypot(...project(dot.at).map((at, side) => at - [x, y][side]));
    const nearest = (dots) =>
      dots.filter((dot) => distance(dot) < 5).sort((a, b) => distance(a) - distance(b))[0];
    const covers = (s) => x >= s.left && x < s.right && y >= s.top && y < s.bottom;
    const stack = this.squares(scene).filter(covers);
    const stray = nearest(scene.strays);
    return { cell: stack.at(-1)?.cell, behind: stack.length - 1, stray, dot: stray ?? nearest(scene.entities) };
  }
}

function describe({ cell, behind, stray, dot }, dimensions) {
  const point = (values) => `(${values.slice(0, dimensions).map((v) => digits(v, 7)).join(", ")})`;
  const lines = dot ? [`${stray ? "Stray" : "Entity"} ${dot.id} at ${point(dot.at)}`] : [];
  if (cell) lines.push(`Cell at ${point(cell.min)}, side ${digits(cell.side, 6)}`);
  if (cell?.state === AWAITED) {
    lines.push("Strays are here, and no cell yet");
  } else if (cell) {
    lines.push(`${STATES[cell.state]}, on rank ${cell.rank}`);
    lines.push(`load ${digits(cell.load, 5)}, ${whole(cell.entities)} entities, ${whole(cell.strays)} strays`);
  }
  if (behind > 0) lines.push(`${behind} more behind it`);
  return lines.join("\n");
}
