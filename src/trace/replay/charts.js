// Curves over the whole run, with a cursor at the tick that is shown.

// `column` is a place in a `Sample` of mod.rs.
const CHARTS = [
  {
    title: "Tick time",
    format: duration,
    logarithmic: true,
    lines: [
      { name: "longest", column: 2, colour: "#b0693a" },
      { name: "mean", column: 1, colour: "#5cc8ff" },
    ],
  },
  {
    title: "Pool",
    format: whole,
    lines: [
      { name: "live", column: 3, colour: "#5cc8ff" },
      { name: "standby", column: 4, colour: "#58d6a5" },
      { name: "initialising", column: 5, colour: "#f2b04c" },
    ],
  },
  { title: "Entities", format: whole, lines: [{ name: "", column: 6, colour: "#b9a0ff" }] },
  { title: "Strays", format: whole, lines: [{ name: "", column: 7, colour: STRAY_COLOUR }] },
];

class Chart {
  constructor(kind, curve, seek) {
    Object.assign(this, kind, { curve });
    this.canvas = element("canvas");
    this.caption = element("figcaption");
    this.figure = element("figure", {}, this.caption, this.canvas);
    [this.first, this.last] = [curve[0][0], curve.at(-1)[0]];
    const values = this.lines.flatMap((line) => curve.map((sample) => sample[line.column]));
    this.top = Math.max(...values);
    this.bottom = this.logarithmic ? Math.min(...values.filter((value) => value > 0)) : 0;
    this.canvas.onpointerdown = this.canvas.onpointermove = (event) => {
      const share = event.offsetX / this.canvas.clientWidth;
      if (event.buttons) seek(this.first + share * (this.last - this.first));
    };
  }

  draw(tick) {
    const now = this.curve.find((sample) => sample[0] >= tick) ?? this.curve.at(-1);
    const keys = this.lines.map((line) => key(line.colour, `${line.name} ${this.format(now[line.column])}`));
    this.caption.replaceChildren(element("b", {}, this.title), ...keys);

    const context = contextOf(this.canvas);
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight];
    const warp = (value) => (this.logarithmic ? Math.log(Math.max(value, this.bottom)) : value);
    const share = (value) => (warp(value) - warp(this.bottom)) / (warp(this.top) - warp(this.bottom) || 1);
    const x = (at) => 1 + ((width - 2) * (at - this.first)) / (this.last - this.first || 1);
    for (const { column, colour } of this.lines) {
      context.beginPath();
      this.curve.forEach((s) => context.lineTo(x(s[0]), height - 2 - (height - 17) * share(s[column])));
      context.strokeStyle = colour;
      context.lineJoin = "round";
      context.stroke();
      context.lineTo(width, height);
      context.lineTo(0, height);
      context.fillStyle = `${colour}1c`;
      context.fill();
    }
    context.fillStyle = "#e4e9f1";
    context.fillRect(x(tick) - 0.5, 0, 1, height);
    context.fillStyle = "#93a0b4";
    context.font = "10px system-ui, sans-serif";
    context.fillText(`up to ${this.format(this.top)}${this.logarithmic ? ", log scale" : ""}`, 5, 11);
  }
}
