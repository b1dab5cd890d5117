// Fails unless the whole client, minified and gzipped, is within its budget.
import { gzipSync } from "node:zlib";
import { buildSync } from "esbuild";

const BUDGET = 30_000;

const { outputFiles } = buildSync({
  entryPoints: ["src/index.ts"],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  write: false,
});
const minified = Buffer.concat(outputFiles.map(({ contents }) => contents));
const gzipped = gzipSync(minified).length;
console.log(`${minified.length} bytes minified, and ${gzipped} gzipped, of ${BUDGET}`);
if (gzipped >= BUDGET) process.exitCode = 1;
