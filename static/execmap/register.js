// Dropping files and folders on the register page. Of a folder, only likely configuration files leave the browser.

const MOST_LISTED = 200;
const mebibytes = (bytes) => `${bytes / 2 ** 20} MiB`;

// A path in which `*` stands for part of a name, and `**/` for any folders.
function patternFor(glob) {
  const escaped = glob.replace(/[.+?^${}()|[\]\\]/g, "\\$&");
  return new RegExp(`^${escaped.replace(/\*\*\/|\*/g, (stars) => (stars === "*" ? "[^/]*" : "(?:[^/]+/)*"))}$`);
}

// A folder such as .claude is part of its files' paths; a repository's own name is not.
const prefixOf = (folder) => (folder.name.startsWith(".") ? `${folder.name}/` : "");

const zone = document.querySelector("[data-dropzone]");
if (zone) {
  const form = zone.closest("form");
  const input = zone.querySelector('input[type="file"]');
  const status = zone.querySelector("[data-drop-status]");
  const rules = JSON.parse(document.getElementById("folder-rules").textContent);
  const wanted = new RegExp(rules.wanted, "i");
  const wantedInAWorkflow = new RegExp(rules.wanted_in_a_workflow, "i");
  const skippedPaths = new RegExp(rules.skipped_paths);

  // What the dropped folders held that is not sent. It outlives the page's reload, and never leaves the browser.
  let leftOut = [];
  const showLeftOut = ({ count, paths }) => {
    const box = form.querySelector("[data-left-out]");
    box.hidden = !paths.length;
    box.querySelector("summary").textContent = `Skipped ${count.toLocaleString("en")} of the folder's files and folders`;
    const lines = count > paths.length ? [...paths, "…"] : paths;
    box.querySelector("ul").replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  };
  showLeftOut(JSON.parse(sessionStorage.getItem("left-out")) ?? { count: 0, paths: [] });
  sessionStorage.removeItem("left-out");

  const addHidden = (name, value) => form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));

  // The server cannot tell a default that was chosen from one that was left alone.
  form.querySelector("[data-details]")?.addEventListener("change", ({ target }) => addHidden("by_hand", target.name));

  const entriesOf = async (folder) => {
    const reader = folder.createReader();
    const entries = [];
    for (;;) {
      const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
      if (!batch.length) return entries;
      entries.push(...batch);
    }
  };

  const fileOf = (entry) => new Promise((resolve, reject) => entry.file(resolve, reject));

  async function* within(folder, prefix) {
    for (const entry of await entriesOf(folder)) {
      const path = prefix + entry.name;
      const skipped = rules.skipped_folders.includes(entry.name) || skippedPaths.test(`${path}/`);
      if (entry.isDirectory && !skipped) yield* within(entry, `${path}/`);
      else if (entry.isFile) yield { path, entry };
      else leftOut.push(`${path}/ (not opened)`);
    }
  }

  // Files name others, such as hook scripts and Compose files. The server knows the formats, so it says which.
  const namedBy = async (found) => {
    const body = new FormData();
    body.set("csrfmiddlewaretoken", form.elements.csrfmiddlewaretoken.value);
    body.set("form_user", form.elements.form_user.value);
    body.set("ask_named", "");
    for (const { path, file } of found) {
      body.append("upload", file);
      body.append("upload_path", path);
    }
    const reply = await fetch(form.getAttribute("action"), { method: "POST", body });
    return (await reply.json()).named.map(patternFor);
  };

  const configurationIn = async (folder) => {
    const rest = new Set();
    for await (const one of within(folder, prefixOf(folder))) rest.add(one);
    const found = [];
    let patterns = [wanted];
    for (;;) {
      const more = [...rest].filter(({ path }) => patterns.some((pattern) => pattern.test(path)));
      for (const one of more) {
        rest.delete(one);
        const file = await fileOf(one.entry);
        const isIdle = /^\.\w+\/workflows\//.test(one.path) && !wantedInAWorkflow.test(one.path + (await file.text()));
        if (isIdle) leftOut.push(`${one.path} (runs no agent)`);
        else found.push({ path: one.path, file });
      }
      if (!more.length || refusal(found)) break;
      patterns = await namedBy(found);
    }
    // The top folder's come first, since an agent's file under a name of its own is likeliest there.
    const depth = (path) => path.split("/").length;
    leftOut = leftOut.concat([...rest].map(({ path }) => path).sort((a, b) => depth(a) - depth(b)));
    return found;
  };

  const refusal = (found) => {
    if (!found.length) return "No configuration file that execmap knows was found there.";
    if (found.length > rules.most_files) return `One upload may hold ${rules.most_files} files, and this has ${found.length}. Drop one project's folder, or use execmap push.`;
    const large = found.find(({ file }) => file.size > rules.most_file_bytes && !/\.zip$/i.test(file.name));
    if (large) return `${large.path}: a configuration file may hold ${mebibytes(rules.most_file_bytes)}.`;
    const bytes = found.reduce((sum, { file }) => sum + file.size, 0);
    return bytes > rules.most_bytes ? `One upload may hold ${mebibytes(rules.most_bytes)}.` : "";
  };

  const send = (found, prefixes = []) => {
    const skipped = { count: leftOut.length, paths: leftOut.slice(0, MOST_LISTED) };
    leftOut = [];
    status.textContent = refusal(found);
    if (status.textContent) {
      showLeftOut(skipped);
      input.value = "";
      return;
    }
    const chosen = new DataTransfer();
    for (const { path, file } of found) {
      chosen.items.add(file);
      addHidden("upload_path", path);
    }
    for (const prefix of prefixes) addHidden("upload_folder", prefix);
    input.files = chosen.files;
    sessionStorage.setItem("left-out", JSON.stringify(skipped));
    status.textContent = "Reading…";
    form.requestSubmit(form.elements.read);
  };

  input.addEventListener("change", () => {
    if (input.files.length) send([...input.files].map((file) => ({ path: file.name, file })));
  });
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = [];
    const prefixes = [];
    status.textContent = "Reading…";
    try {
      for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
        if (entry?.isDirectory) prefixes.push(prefixOf(entry));
        found.push(...(entry?.isDirectory ? await configurationIn(entry) : [{ path: file.name, file }]));
      }
    } catch {
      leftOut = [];
      status.textContent = "The folder could not be read. Reload the page and drop it again, or drop a zip of it.";
      return;
    }
    send(found, prefixes);
  });
}
