import type { Traffic } from "./api.js";
import type { Manifest } from "./wire/manifest.js";
import type { Entry } from "./wire/parts.js";

export class Meter implements Traffic {
  bytesIn = 0;
  bytesOut = 0;
  readonly bitsByVar = new Map<string, number>();

  count(entries: readonly Entry[]): void {
    for (const {
      var: { name },
      bits,
    } of entries)
      this.bitsByVar.set(name, (this.bitsByVar.get(name) ?? 0) + bits);
  }

  /** Forgets the vars that `manifest` lacks. */
  keep(manifest: Manifest): void {
    for (const name of this.bitsByVar.keys()) if (!manifest.byName.has(name)) this.bitsByVar.delete(name);
  }
}
