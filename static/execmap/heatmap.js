// Draws a grid from audits/web/charts.py with Plotly, and lets the keyboard move through it.

const ROW_HEIGHT = 42;
const LEAST_COLUMN_WIDTH = 66;
const MOST_COLUMN_WIDTH = 150;

const NOTHING = "No composition is named for this pair.";

// Emptied for each drawing, since the colour scheme may have changed.
let tokens = {};
const token = (name) => (tokens[name] ??= getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

// Plotly reads a little HTML in every label, and names come from users.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const ruler = document.createElement("canvas").getContext("2d");
function textWidth(text, size, weight = 400) {
  ruler.font = `${weight} ${size}px ${token("font")}`;
  return ruler.measureText(text).width;
}

function wrapped(text, width, mostLines, fits = (line) => line.length <= width) {
  const lines = [];
  for (const word of text.split(/\s+/)) {
    if (lines.length && fits(`${lines.at(-1)} ${word}`)) lines[lines.length - 1] += ` ${word}`;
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

function groupHeadings(columns, size) {
  const groups = [...new Set(columns.map((column) => column.group).filter(Boolean))];
  const spans = groups.map((group) => [
    group,
    columns.findIndex((column) => column.group === group),
    columns.findLastIndex((column) => column.group === group),
  ]);
  const above = { yref: "paper", yanchor: 1, ysizemode: "pixel", y0: 40, y1: 40 };
  return {
    labels: spans.map(([group, first, last]) => ({
      text: group[0].toUpperCase() + group.slice(1) + (last > first ? "s" : ""),
      x: first - 0.47, xanchor: "left", yref: "paper", y: 1, yanchor: "bottom", yshift: 41,
      font: { size, color: token("muted") }, showarrow: false,
    })),
    rules: spans.map(([, first, last]) => ({
      type: "line", x0: first - 0.45, x1: last + 0.45, ...above, line: { color: token("edge"), width: 1 },
    })),
  };
}

function figure(grid, available) {
  const narrow = available < 600;
  const longest = Math.max(...grid.rows.map((row) => row.heading.label.length));
  const widthOfLabels = (length) => Math.min(longest, length + 2) * 7 + 18;
  // On a laptop, slightly smaller text keeps the last columns in sight.
  const tight = !narrow && widthOfLabels(28) + LEAST_COLUMN_WIDTH * grid.columns.length > available;
  const size = tight ? 10 : 11;
  const labelLength = narrow ? 14 : tight ? 18 : 28;
  const left = widthOfLabels(labelLength);
  const texts = grid.rows.flatMap((row) => row.cells.flatMap((cell) => (cell ? [cell.text, cell.marks] : [])));
  const least = Math.max((LEAST_COLUMN_WIDTH * size) / 11, ...[...new Set(texts)].map((text) => textWidth(text, size) + 8));
  const columnWidth = Math.max(Math.min((available - left) / grid.columns.length, MOST_COLUMN_WIDTH), least);
  const groups = groupHeadings(grid.columns, size);
  const top = groups.labels.length ? 62 : 38;
  const cells = grid.rows.flatMap((row, y) => row.cells.flatMap((cell, x) => (cell ? [{ ...cell, ...colours(cell), x, y }] : [])));
  const fills = [token("sunken"), ...new Set(cells.map((cell) => cell.fill))];
  const perCell = (value) => grid.rows.map((row) => row.cells.map(value));
  const axis = { visible: false, fixedrange: true };
  const heading = { showarrow: false, captureevents: true };
  const weightOf = (column) => (column.strong ? 650 : 400);
  const fitsAbove = (column) => (line) => textWidth(line, size, weightOf(column)) <= columnWidth - 4;

  const data = [
    {
      type: "heatmap", xgap: 3, ygap: 3, showscale: false, hoverinfo: "text",
      x: grid.columns.map((_, x) => x), y: grid.rows.map((_, y) => y),
      z: perCell((cell) => (cell ? fills.indexOf(colours(cell).fill) : 0) + 0.5), zmin: 0, zmax: fills.length,
      colorscale: fills.flatMap((fill, at) => [[at / fills.length, fill], [(at + 1) / fills.length, fill]]),
      text: perCell((cell) => cell?.lines.map((line) => wrapped(line, narrow ? 36 : 64, 6)).join("<br>") ?? NOTHING),
    },
    {
      type: "scatter", mode: "text", hoverinfo: "skip",
      x: cells.map((cell) => cell.x), y: cells.map((cell) => cell.y),
      text: cells.map((cell) => `<b>${plain(cell.text)}</b>${cell.marks && `<br>${plain(cell.marks)}`}`),
      textfont: { size, color: cells.map((cell) => cell.ink) },
    },
  ];
  const layout = {
    width: left + columnWidth * grid.columns.length, height: top + ROW_HEIGHT * grid.rows.length + 4,
    margin: { l: left, r: 0, t: top, b: 4 }, showlegend: false,
    paper_bgcolor: token("surface"), plot_bgcolor: token("surface"),
    font: { family: token("font"), color: token("text") },
    hoverlabel: { bgcolor: token("surface"), bordercolor: token("edge"), align: "left", font: { family: token("font"), color: token("text") } },
    xaxis: { ...axis, range: [-0.5, grid.columns.length - 0.5] },
    yaxis: { ...axis, range: [grid.rows.length - 0.5, -0.5] },
    shapes: [...groups.rules, ...cells.filter((cell) => cell.failed).map(({ x, y }) => box(x, y, { color: token("alarm"), width: 2.5 }))],
    annotations: [
      ...grid.columns.map((column, x) => ({
        ...heading, name: column.url, x, yref: "paper", y: 1, yanchor: "bottom", yshift: 3,
        text: wrapped(column.label, Math.floor(columnWidth / (size * 0.65)), 2, fitsAbove(column)),
        font: { size, weight: weightOf(column), color: token(column.strong || !column.group ? "text" : "muted") },
      })),
      ...grid.rows.map((row, y) => ({
        ...heading, name: row.heading.url, y, xref: "paper", x: 0, xanchor: "right", xshift: -6, align: "right",
        text: wrapped(row.heading.label, labelLength, 2), font: { size: 12.5 },
      })),
      ...groups.labels,
    ],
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

  const draw = () => {
    tokens = {};
    const { data, layout } = figure(grid, chart.parentElement.clientWidth);
    if (cursor) layout.shapes.push(box(cursor.x, cursor.y, { color: token("text"), width: 3 }));
    reading.textContent = cursor ? (cellAt(cursor)?.lines.join(" ") ?? NOTHING) : "";
    return Plotly.react(chart, data, layout, { displayModeBar: false, doubleClick: false, showTips: false });
  };
  const moveTo = (place) => {
    cursor = place;
    draw();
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
  chart.on("plotly_clickannotation", ({ annotation }) => location.assign(annotation.name));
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
