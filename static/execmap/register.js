// Dropping files and folders on the register page. Of a folder, only likely configuration files leave the browser.

const mebibytes = (bytes) => `${bytes / 2 ** 20} MiB`;

// JSON with comments and trailing commas. The server reports a file that is broken.
function parsed(text) {
  // Without its NULs and its mark, UTF-16 reads like any other text.
  const plain = text.replaceAll("\0", "").replace(/^\ufffd+/, "");
  const bare = plain.replace(/("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[^]*?\*\//g, "$1");
  try {
    return JSON.parse(bare.replace(/("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])/g, "$1"));
  } catch {
    return null;
  }
}

// The path that `name` has when seen from the file at `path`, or null if it leads out of the top folder.
function beside(path, name) {
  if (/^[\\/]/.test(name)) return null;
  const parts = path.split("/").slice(0, -1);
  for (const part of name.split(/[\\/]/)) {
    if (part === ".." && !parts.pop()) return null;
    if (!["", ".", ".."].includes(part)) parts.push(part);
  }
  return parts.join("/");
}

const zone = document.querySelector("[data-dropzone]");
if (zone) {
  const form = zone.closest("form");
  const input = zone.querySelector('input[type="file"]');
  const status = zone.querySelector("[data-drop-status]");
  const rules = JSON.parse(document.getElementById("folder-rules").textContent);
  const wanted = new RegExp(rules.wanted, "i");
  const skippedPaths = new RegExp(rules.skipped_paths);
  const devContainers = new RegExp(rules.dev_containers, "i");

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
      else if (entry.isFile && wanted.test(path)) yield { path, file: await fileOf(entry) };
    }
  }

  const composePathsOf = async ({ path, file }) => {
    if (!devContainers.test(path) || file.size > rules.most_file_bytes) return [];
    const names = [parsed(await file.text())?.dockerComposeFile].flat();
    return names.filter((name) => typeof name === "string").map((name) => beside(path, name));
  };

  const configurationIn = async (folder) => {
    // A folder such as .claude is part of its files' paths; a repository's own name is not.
    const prefix = folder.name.startsWith(".") ? `${folder.name}/` : "";
    const found = [];
    for await (const one of within(folder, prefix)) found.push(one);
    for (const path of (await Promise.all(found.map(composePathsOf))).flat()) {
      if (!path?.startsWith(prefix) || found.some((one) => one.path === path)) continue;
      // The server says so where a named file is missing.
      const entry = await new Promise((resolve) => folder.getFile(path.slice(prefix.length), {}, resolve, () => resolve(null)));
      if (entry) found.push({ path, file: await fileOf(entry) });
    }
    return found;
  };

  const refusal = (found) => {
    if (!found.length) return "No configuration file that execmap knows was found there.";
    if (found.length > rules.most_files) return `One upload may hold ${rules.most_files} files, and this has ${found.length}.`;
    const large = found.find(({ file }) => file.size > rules.most_file_bytes && !/\.zip$/i.test(file.name));
    if (large) return `${large.path}: a configuration file may hold ${mebibytes(rules.most_file_bytes)}.`;
    const bytes = found.reduce((sum, { file }) => sum + file.size, 0);
    return bytes > rules.most_bytes ? `One upload may hold ${mebibytes(rules.most_bytes)}.` : "";
  };

  const send = (found) => {
    status.textContent = refusal(found);
    if (status.textContent) {
      input.value = "";
      return;
    }
    const chosen = new DataTransfer();
    for (const { path, file } of found) {
      chosen.items.add(file);
      form.append(Object.assign(document.createElement("input"), { type: "hidden", name: "upload_path", value: path }));
    }
    input.files = chosen.files;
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
    for (const [entry, file] of items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()])) {
      found.push(...(entry?.isDirectory ? await configurationIn(entry) : [{ path: file.name, file }]));
    }
    send(found);
  });
}
