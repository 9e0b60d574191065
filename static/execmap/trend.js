// Draws the Overview's trend. Its numbers are also in the table beside it.

for (const chart of document.querySelectorAll("[data-trend]")) {
  const { days, totals } = JSON.parse(document.getElementById("trend-data").textContent);
  const lines = JSON.parse(chart.dataset.trend);
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const axis = () => ({ fixedrange: true, gridcolor: colour("line"), linecolor: colour("line"), zeroline: false });
  const most = Math.max(...lines.flatMap(([total]) => totals[total]));
  // Plotly's own margin for the numbers would have it draw everything twice.
  const left = 20 + 7.5 * most.toLocaleString("en").length;

  const draw = () =>
    Plotly.react(
      chart,
      lines.map(([total, name, tone, dash]) => ({
        name, x: days, y: totals[total], mode: days.length > 1 ? "lines" : "markers",
        line: { color: colour(tone), width: 2.5, shape: "hv", dash }, marker: { color: colour(tone), size: 9 },
      })),
      {
        width: chart.clientWidth, height: 220, margin: { l: left, r: 12, t: 30, b: 28 }, hovermode: "x unified",
        paper_bgcolor: colour("surface"), plot_bgcolor: colour("surface"),
        font: { family: colour("font"), color: colour("text"), size: 11.5 },
        legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom", itemclick: false, itemdoubleclick: false },
        xaxis: { ...axis(), type: days.length > 2 ? "date" : "category", showgrid: false, tickformat: "%-d %b", nticks: 7 },
        yaxis: { ...axis(), rangemode: "tozero", tickformat: ",d", nticks: 5, dtick: most < 5 ? 1 : undefined },
      },
      { displayModeBar: false, doubleClick: false, showTips: false },
    );

  draw();
  window.addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
