// A path that the report has no trace of. The page matches no patterns, so it can only compare with other files.

const nameOf = (path) => path.slice(folderOf(path).length);
const extensionOf = (name) => name.match(/.(\.[^.]+)$/)?.[1];
const suffixesOf = (name) => name.match(/.(\..+)$/)?.[1];

// A context file is a poor model, as an agent may not send what the model has just read.
function filesLike(name, parts) {
  const extension = extensionOf(name);
  const files = extension ? parts.flatMap((part) => part.files.filter(([other]) => other.endsWith(extension)).map(([other]) => part.path + other)) : [];
  const plain = files.filter((file) => !contextFiles.has(file) && !groupOf(kindOfFile.get(file)).refusal);
  const closer = plain.filter((file) => suffixesOf(nameOf(file)) === suffixesOf(name));
  return closer.length ? closer : plain;
}

// Gives `twin`, a file of the same type and folder if all such bring the same, and else an `example` to compare with.
function modelsFor(path) {
  const nearest = nearestFolder(folderOf(path));
  const parts = [...leavesOf(nearest)];
  const siblings = filesLike(nameOf(path), parts.filter((part) => part.path === folderOf(path)));
  const outcomes = new Set(siblings.map((file) => groupOf(kindOfFile.get(file)).loads.join("\n")));
  // Rules often set a name such as a.test.ts apart from a.ts.
  if (outcomes.size === 1 && suffixesOf(nameOf(siblings[0])) === suffixesOf(nameOf(path))) return { twin: siblings[0] };
  return { example: siblings[0] ?? (nearest === root ? null : filesLike(nameOf(path), parts)[0]) };
}

function guessFor(path) {
  const agent = currentAgent();
  const command = element("code", {}, `whyload trace ${/^[\w./@+-]+$/.test(path) ? path : "FILE"} --harness ${agent.harness}`);
  const verdict = (...words) => element("p", { className: "guess doubt" }, "The report has no such file: it is new, or ignored. ", ...words);
  if (agent.groups.some((group) => !group.sample)) return [verdict(`No file makes ${agent.harness} load more, so this one would not.`), ...arrivalsOf(NOTHING)];
  const { twin, example } = modelsFor(path);
  if (twin) {
    return [
      verdict("This is an estimate from ", fileLink(twin), ". A rule that goes by the file's name would change it, and ", command, " is exact."),
      ...arrivalsOf(groupOf(kindOfFile.get(twin)), "About "),
    ];
  }
  const compared = example ? ["Compare ", fileLink(example), ", or run "] : ["Run "];
  return [verdict("The page cannot tell which rules it would bring. ", ...compared, command, "."), ...arrivalsOf(null, "At least ")];
}
