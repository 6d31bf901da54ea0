// The project as a tree of parts. A part is a folder, or the files that lie directly in one.

const kindOfFile = new Map();
const folderAt = new Map(); // by path, which ends in a slash unless it is the root's
const contextFiles = new Set(data.files.flatMap((file) => [file.path, ...file.links]));
const root = partsOf(folderTree(), null);

function folderTree() {
  const folder = (name, path) => ({ name, path, folders: new Map(), files: [] });
  const top = folder(data.project, "");
  for (const [path, files] of data.folders) {
    let node = top;
    for (const name of path ? path.split("/") : []) {
      if (!node.folders.has(name)) node.folders.set(name, folder(name, `${node.path}${name}/`));
      node = node.folders.get(name);
    }
    node.files = files;
    for (const [name, kind] of files) kindOfFile.set(node.path + name, kind);
  }
  return top;
}

// A part has either `files` or `parts`, the largest first. A folder that holds only a folder joins it.
function partsOf(folder, parent) {
  const { name, path, folders, files } = folder;
  const inner = [...folders.values()];
  let part;
  if (parent && inner.length === 1 && !files.length) part = partsOf({ ...inner[0], name: `${name}/${inner[0].name}` }, parent);
  else if (parent && !inner.length) part = { name, path, parent, files, count: files.length };
  else part = branchOf(folder, parent);
  folderAt.set(path, part);
  return part;
}

function branchOf({ name, path, folders, files }, parent) {
  const part = { name, path, parent };
  part.parts = [...folders.values()].map((folder) => partsOf(folder, part));
  if (files.length) part.parts.push({ name: `(${plural(files.length, "file")})`, path, parent: part, files, count: files.length, isLoose: true });
  part.parts.sort((a, b) => b.count - a.count);
  part.count = sum(part.parts.map((each) => each.count));
  return part;
}

// Yields the parts that hold files.
function* leavesOf(part) {
  if (part.files) yield part;
  else for (const inner of part.parts) yield* leavesOf(inner);
}

// Gives each part the `total` cost of its files, the `most` that one costs, and that `costliest` file.
function weigh(part, costOfKind) {
  let [total, most, costliest] = [0, -1, ""];
  for (const [name, kind] of part.files ?? []) {
    total += costOfKind[kind];
    // Of equals the last is taken, as AGENTS.md and its like sort first and are poor examples.
    if (costOfKind[kind] >= most) [most, costliest] = [costOfKind[kind], part.path + name];
  }
  for (const inner of part.parts ?? []) {
    weigh(inner, costOfKind);
    total += inner.total;
    if (inner.most > most) ({ most, costliest } = inner);
  }
  part.total = total;
  part.most = most;
  part.costliest = costliest;
}

const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);

function nearestFolder(path) {
  while (!folderAt.has(path)) path = folderOf(path.slice(0, -1));
  return folderAt.get(path);
}

const LINE_NUMBER = /(:\d+){1,2}$/; // as editors and stack traces add it

// A path as people paste it, made into one from the project's root. One that leads outside starts with "../".
function tidied(typed) {
  if (kindOfFile.has(typed) || folderAt.has(typed)) return typed;
  const text = typed.trim().replace(/^(["'])(.*)\1$/, "$2").replaceAll("\\", "/").replace(LINE_NUMBER, "");
  const names = [];
  for (const name of fromRoot(text).split("/")) {
    if (name === ".." && names.length && names.at(-1) !== "..") names.pop();
    else if (name && name !== ".") names.push(name);
  }
  return names.join("/") + (names.length && text.endsWith("/") ? "/" : "");
}

// The page does not know where the project lies, so it looks for the project's name in an absolute path.
function fromRoot(text) {
  if (!/^([a-z]:|~)?\//i.test(text)) return text;
  const pieces = text.split(`/${data.project}/`);
  const tails = pieces.slice(1).map((_, at) => pieces.slice(at + 1).join(`/${data.project}/`));
  const isAnchored = text.startsWith("/") && (kindOfFile.has(text.slice(1)) || folderAt.has(`${text.split("/")[1]}/`));
  return tails.find((tail) => kindOfFile.has(tail)) ?? tails.at(-1) ?? (isAnchored || text === "/" ? text : `../${text}`);
}
