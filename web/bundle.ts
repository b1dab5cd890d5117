// Bundles each page into cityrp-cli/pages/NAME/, where the program embeds it. With --check, only compares.
// A page is a folder here with index.html, main.ts and style.css. They become index.html, main.js and style.css.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

import { build } from "esbuild";

const here = import.meta.dirname;
const pages = readdirSync(here).filter((name) => existsSync(join(here, name, "index.html")));

const { outputFiles } = await build({
  absWorkingDir: here,
  entryPoints: pages.flatMap((page) => ["index.html", "main.ts", "style.css"].map((file) => `${page}/${file}`)),
  loader: { ".html": "copy" },
  outbase: ".",
  outdir: "../cityrp-cli/pages",
  bundle: true,
  format: "esm",
  target: "es2022",
  minify: true,
  write: false,
});

for (const { path, contents } of outputFiles) {
  if (!process.argv.includes("--check")) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, contents);
  } else if (!existsSync(path) || !readFileSync(path).equals(contents)) {
    console.error(`${relative(here, path)} is out of date: run npm run build in web/`);
    process.exitCode = 1;
  }
}
