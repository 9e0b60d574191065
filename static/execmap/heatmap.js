// Draws a grid from audits/web/charts.py with Plotly, and lets the keyboard move through it.

const ROW_HEIGHT = 42;
const LEAST_COLUMN_WIDTH = 66;
const MOST_COLUMN_WIDTH = 150;

const NOTHING = "No composition is named for this pair.";

// Emptied for each drawing, since the colour scheme may have changed.
let tokens = {};
const token = (name) => (tokens[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

// Plotly reads a little HTML in a hover text, and names come from users.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const ruler = document.createElement("canvas").getContext("2d");
function widest(texts, size, weight) {
  ruler.font = `${weight} ${size}px ${token("font")}`;
  return Math.max(...[...new Set(texts)].map((text) => ruler.measureText(text).width));
}

function wrapped(text, width, mostLines) {
  const lines = [];
  for (const word of text.split(/\s+/)) {
    if (lines.length && `${lines.at(-1)} ${word}`.length <= width) lines[lines.length - 1] += ` ${word}`;
    else lines.push(word.length > width + 4 ? `${word.slice(0, width + 3)}…` : word);
  }
  if (lines.length > mostLines) lines[mostLines - 1] += "…";
  return lines.slice(0, mostLines).map(plain).join("<br>");
}

function colours(cell) {
  const surface = channels(token("surface"));
  const rgb = channels(token(cell.tone)).map((value, at) => Math.round(surface[at] + (value - surface[at]) * cell.shade));
  const [red, green, blue] = rgb.map((value) => (value / 255) ** 2.2);
  const light = 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.19;
  return { fill: `rgb(${rgb})`, ink: light ? "#10141b" : "#f4f6fa" };
}

const box = (x, y, line) => ({ type: "rect", x0: x - 0.47, x1: x + 0.47, y0: y - 0.45, y1: y + 0.45, line });

function measure(grid, available) {
  const narrow = available < 600;
  const longest = Math.max(...grid.rows.map((row) => row.heading.label.length));
  const widthOfLabels = (length) => Math.min(longest, length + 2) * 7 + 18;
  // On a laptop, slightly smaller text keeps the last columns in sight.
  const tight = !narrow && widthOfLabels(28) + LEAST_COLUMN_WIDTH * grid.columns.length > available;
  const size = tight ? 10 : 11;
  const left = widthOfLabels(narrow ? 14 : tight ? 18 : 28);
  const cells = grid.rows.flatMap((row) => row.cells.filter(Boolean));
  const texts = Math.max(widest(cells.map((cell) => cell.text), size, 650), widest(cells.map((cell) => cell.marks), size, 400));
  const least = Math.max((LEAST_COLUMN_WIDTH * size) / 11, texts + 8);
  const columnWidth = Math.max(Math.min((available - left) / grid.columns.length, MOST_COLUMN_WIDTH), least);
  return { narrow, size, left, columnWidth, top: grid.columns.some((column) => column.group) ? 62 : 38 };
}

const placed = (grid) => grid.rows.flatMap((row, y) => row.cells.flatMap((cell, x) => (cell ? [{ ...cell, ...colours(cell), x, y }] : [])));

function element(tag, className, content, style = {}) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...content);
  Object.assign(made.style, style);
  return made;
}

// All words lie in a grid over the chart. Plotly would measure each one, which doubles the time to draw.
function labels(grid, { size, left, columnWidth, top }) {
  const heading = ({ label, url }, className, gridArea) =>
    Object.assign(element("a", `heading ${className}`, [element("span", "", [label])], { gridArea }), { href: url, tabIndex: -1 });
  const groups = [...new Set(grid.columns.map((column) => column.group).filter(Boolean))].map((group) => {
    const first = grid.columns.findIndex((column) => column.group === group);
    const last = grid.columns.findLastIndex((column) => column.group === group);
    return element("div", "group", [group + (last > first ? "s" : "")], { gridArea: `1 / ${first + 2} / 2 / ${last + 3}` });
  });
  const content = [
    ...groups,
    ...grid.columns.map((column, x) => heading(column, column.strong ? "above strong" : column.group ? "above optional" : "above", `2 / ${x + 2}`)),
    ...grid.rows.map((row, y) => heading(row.heading, "beside", `${y + 3} / 1`)),
    ...placed(grid).map(({ text, marks, ink, x, y }) =>
      element("div", "words", [element("b", "", [text]), marks], { color: ink, gridArea: `${y + 3} / ${x + 2}` })),
  ];
  const layer = element("div", "labels", content, {
    fontSize: `${size}px`,
    gridTemplate: `${top - 38}px 38px repeat(${grid.rows.length}, ${ROW_HEIGHT}px) / ${left}px repeat(${grid.columns.length}, ${columnWidth}px)`,
  });
  // The reading and the table say it all.
  layer.ariaHidden = "true";
  return layer;
}

function figure(grid, { narrow, left, columnWidth, top }) {
  const cells = placed(grid);
  const fills = [token("sunken"), ...new Set(cells.map((cell) => cell.fill))];
  const perCell = (value) => grid.rows.map((row) => row.cells.map(value));
  const axis = { visible: false, fixedrange: true };
  const data = [
    {
      type: "heatmap", xgap: 3, ygap: 3, showscale: false, hoverinfo: "text",
      x: grid.columns.map((_, x) => x), y: grid.rows.map((_, y) => y),
      z: perCell((cell) => (cell ? fills.indexOf(colours(cell).fill) : 0) + 0.5), zmin: 0, zmax: fills.length,
      colorscale: fills.flatMap((fill, at) => [[at / fills.length, fill], [(at + 1) / fills.length, fill]]),
      text: perCell((cell) => cell?.lines.map((line) => wrapped(line, narrow ? 36 : 64, 6)).join("<br>") ?? NOTHING),
    },
  ];
  const layout = {
    width: left + columnWidth * grid.columns.length, height: top + ROW_HEIGHT * grid.rows.length + 4,
    margin: { l: left, r: 0, t: top, b: 4 }, showlegend: false,
    paper_bgcolor: token("surface"), plot_bgcolor: token("surface"),
    hoverlabel: { bgcolor: token("surface"), bordercolor: token("edge"), align: "left", font: { family: token("font"), color: token("text") } },
    xaxis: { ...axis, range: [-0.5, grid.columns.length - 0.5] },
    yaxis: { ...axis, range: [grid.rows.length - 0.5, -0.5] },
    shapes: cells.filter((cell) => cell.failed).map(({ x, y }) => box(x, y, { color: token("alarm"), width: 2.5 })),
  };
  return { data, layout };
}

// How far to scroll so that from..to lies within start..end. Where it cannot, its end does.
const overhang = (from, to, start, end) => Math.max(to - end, Math.min(from - start, 0));

function reveal(chart, grid, { x, y }) {
  const area = chart.querySelector(".nsewdrag").getBoundingClientRect();
  const whole = chart.getBoundingClientRect();
  const frame = chart.parentElement.getBoundingClientRect();
  const [width, height] = [area.width / grid.columns.length, area.height / grid.rows.length];
  const [left, top] = [area.left + x * width, area.top + y * height];
  // The first column and the first row bring their labels with them.
  chart.parentElement.scrollBy(overhang(x ? left : whole.left, left + width, frame.left, frame.right), 0);
  // Two rows to spare below, which at the last row show the cell's reading.
  window.scrollBy(0, overhang(y ? top : whole.top, top + 3 * height, 0, document.documentElement.clientHeight));
}

async function mount(chart) {
  const grid = JSON.parse(document.getElementById(chart.dataset.heatmap).textContent);
  const reading = document.getElementById(`${chart.id}-reading`);
  const cellAt = ({ x, y }) => grid.rows[y]?.cells[x];
  let cursor = null;
  let sizes;

  const plot = () => {
    const { data, layout } = figure(grid, sizes);
    if (cursor) layout.shapes.push(box(cursor.x, cursor.y, { color: token("text"), width: 3 }));
    reading.textContent = cursor ? (cellAt(cursor)?.lines.join(" ") ?? NOTHING) : "";
    return Plotly.react(chart, data, layout, { displayModeBar: false, doubleClick: false, showTips: false });
  };
  const draw = async () => {
    tokens = {};
    sizes = measure(grid, chart.parentElement.clientWidth);
    await plot();
    chart.querySelector(".labels")?.remove();
    chart.append(labels(grid, sizes));
  };
  const moveTo = (place) => {
    cursor = place;
    plot();
    // In the next frame, since on focus the browser has yet to do its own scrolling.
    requestAnimationFrame(() => cursor && reveal(chart, grid, cursor));
  };

  await draw();
  // By position, because Plotly's own click event rests on its hover, which can lag behind.
  chart.addEventListener("click", (event) => {
    const area = chart.querySelector(".nsewdrag").getBoundingClientRect();
    const x = Math.floor(((event.clientX - area.left) / area.width) * grid.columns.length);
    const y = Math.floor(((event.clientY - area.top) / area.height) * grid.rows.length);
    if (cellAt({ x, y })) location.assign(cellAt({ x, y }).url);
  });
  chart.addEventListener("focus", () => chart.matches(":focus-visible") && moveTo({ x: 0, y: 0 }));
  chart.addEventListener("blur", () => cursor && moveTo(null));
  chart.addEventListener("keydown", (event) => {
    // These are the browser's own, such as Alt+Left for Back.
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.key === "Enter" && cursor && cellAt(cursor)) location.assign(cellAt(cursor).url);
    if (!step) return;
    event.preventDefault();
    const within = (value, length) => Math.min(Math.max(value, 0), length - 1);
    const { x, y } = cursor ?? { x: 0, y: 0 };
    moveTo({ x: within(x + step[0], grid.columns.length), y: within(y + step[1], grid.rows.length) });
  });
  window.addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  chart.dataset.drawn = "";
}

document.querySelectorAll("[data-heatmap]").forEach(mount);
