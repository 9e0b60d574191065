// Opens a panel on a heatmap's cell, and lets the arrow keys move between cells. Without this, each cell is a link.

const panel = document.createElement("div");
Object.assign(panel, { className: "panel", popover: "auto", role: "dialog", tabIndex: -1 });
panel.setAttribute("aria-labelledby", "panel-title");
const closer = Object.assign(document.createElement("button"), { className: "plain close", textContent: "Close" });
closer.addEventListener("click", () => panel.hidePopover());
let chosen;

async function openPanel(cell) {
  chosen = cell;
  const address = new URL(cell.href);
  address.searchParams.set("panel", "");
  const reply = await fetch(address, { redirect: "error" }).catch(() => null);
  const html = reply?.ok && (await reply.text());
  if (chosen !== cell) return;
  // The page says what went wrong, or asks the user to sign in again.
  if (!html) return location.assign(cell.href);

  // Placed after the cell, so that the Tab key leads on from there.
  panel.remove();
  panel.innerHTML = html;
  panel.prepend(closer);
  (cell.closest(".scroll") ?? cell).after(panel);
  cell.focus({ preventScroll: true });
  panel.showPopover();
  document.querySelector('[data-panel][aria-expanded="true"]')?.setAttribute("aria-expanded", "false");
  cell.setAttribute("aria-expanded", "true");

  const box = cell.getBoundingClientRect();
  const fitsRight = box.right + panel.offsetWidth + 16 < document.documentElement.clientWidth;
  const left = fitsRight ? box.right + 8 : box.left - panel.offsetWidth - 8;
  const top = Math.min(box.top, innerHeight - panel.offsetHeight - 12);
  panel.style.setProperty("--left", `${scrollX + Math.max(left, 12)}px`);
  panel.style.setProperty("--top", `${scrollY + Math.max(top, 12)}px`);
  panel.focus({ preventScroll: true });
}

panel.addEventListener("beforetoggle", ({ newState }) => {
  if (newState === "closed") chosen.setAttribute("aria-expanded", "false");
});

for (const cell of document.querySelectorAll("[data-panel]")) {
  cell.setAttribute("aria-haspopup", "dialog");
  cell.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || !panel.showPopover) return;
    event.preventDefault();
    openPanel(cell);
  });
}

const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

// A heatmap is one stop for the Tab key, and the arrows reach its headings too.
for (const table of document.querySelectorAll("[data-heatmap]")) {
  const links = table.querySelectorAll("a");
  const stopAt = (stop) => links.forEach((link) => (link.tabIndex = link === stop ? 0 : -1));
  stopAt(table.querySelector("td a"));
  table.addEventListener("focusin", ({ target }) => stopAt(target));
  table.addEventListener("keydown", (event) => {
    if (!MOVES[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    const [down, across] = MOVES[event.key];
    let place = event.target.closest("td, th");
    do place = table.rows[place.parentElement.rowIndex + down]?.cells[place.cellIndex + across];
    while (place && !place.querySelector("a"));
    const next = place?.querySelector("a");
    next?.focus({ preventScroll: true });
    next?.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}
