import type { Options } from "./api.js";
import { FEATURES } from "./wire/manifest.js";

export type Settings = Required<Options>;

export function settingsOf(options: Options): Settings {
  return {
    credentials: options.credentials ?? "",
    features: options.features ?? FEATURES,
    engine: options.engine ?? false,
    callTimeout: options.callTimeout ?? 10_000,
    predictionTimeout: options.predictionTimeout ?? 2000,
    pendingTimeout: options.pendingTimeout ?? 10_000,
    maxMemory: options.maxMemory ?? 128 * 2 ** 20,
    now: options.now ?? (() => performance.now()),
  };
}
