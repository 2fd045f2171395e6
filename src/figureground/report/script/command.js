// Shell commands that reproduce the page's results at full resolution.

/** Derives the output directory from the page's URL, because the file stores no path. */
function getOutputDirectory() {
  if (location.protocol !== "file:") return ".";
  try {
    const path = decodeURIComponent(new URL(".", location.href).pathname).replace(/(?<=.)\/$/, "");
    return location.host ? `//${location.host}${path}` : path.replace(/^\/(?=[A-Za-z]:)/, "");
  } catch {
    return "."; // the path is not UTF-8
  }
}

/** Quotes for a POSIX shell. On Windows, for cmd and PowerShell; for PowerShell if they differ. */
function quoteArgument(argument) {
  if (!navigator.userAgent.includes("Windows")) {
    return /^[\w@:,./-]+$/.test(argument) ? argument : `'${argument.replaceAll("'", "'\\''")}'`;
  }
  if (/^[\w-]+$/.test(argument)) return argument;
  if (/[$`%!“”„]/.test(argument)) return `'${argument.replace(/['‘’‚‛]/g, "$&$&")}'`;
  return `"${argument}"`;
}

const formatCommand = (...args) => ["figureground", ...args].map(quoteArgument).join(" ");

const outputDirectory = getOutputDirectory();
export const usesWorkingDirectory = outputDirectory === ".";

/** Consecutive steps that differ only in the part's number share one option. */
export function formatSelectCommand(steps) {
  const groups = [];
  for (const { number, ...step } of steps) {
    const last = groups.at(-1);
    if (last && ["isAddition", "kind", "segmentCount"].every((key) => last[key] === step[key])) {
      last.numbers.push(number);
    } else {
      groups.push({ ...step, numbers: [number] });
    }
  }
  const options = groups.flatMap(({ isAddition, kind, segmentCount, numbers }) => [
    isAddition ? "--add" : "--remove",
    kind === "figure" ? kind : `${kind}:${numbers}${segmentCount ? `@${segmentCount}` : ""}`,
  ]);
  return formatCommand("select", outputDirectory, ...options);
}

export function formatCutCommand(segmentCount) {
  const output = `${outputDirectory}/cut-${segmentCount}`;
  return formatCommand("cut", outputDirectory, "-n", `${segmentCount}`, "-o", output);
}
