// Follows a running sync, and reloads the page when it ends.

const running = (page) => page.querySelectorAll("[data-syncing]");

async function follow() {
  try {
    const response = await fetch(location.href, { cache: "no-store" });
    const fresh = running(new DOMParser().parseFromString(await response.text(), "text/html"));
    const shown = running(document);
    if (fresh.length !== shown.length) return location.reload();
    shown.forEach((line, at) => line.replaceWith(fresh[at]));
  } catch {
    // The server is not answering, and may be again soon.
  }
  setTimeout(follow, 3000);
}

if (running(document).length) setTimeout(follow, 3000);
