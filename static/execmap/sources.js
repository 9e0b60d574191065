// Keeps each source's counts and progress current while a sync runs.

const states = (page) => page.querySelectorAll("[data-source]");

async function follow() {
  try {
    const response = await fetch(location.href, { cache: "no-store" });
    if (response.redirected) return;
    const fresh = states(new DOMParser().parseFromString(await response.text(), "text/html"));
    for (const shown of states(document)) {
      shown.replaceWith([...fresh].find((one) => one.dataset.source === shown.dataset.source) ?? shown);
    }
  } catch {
    // The server is not answering, and may be again soon.
  }
  followIfSyncing();
}

function followIfSyncing() {
  if (document.querySelector("[data-source] progress")) setTimeout(follow, 3000);
}

followIfSyncing();
