export const Kind = {
  sync: 1,
  manifest: 2,
  update: 3,
  resync: 4,
  resyncRequest: 5,
  clientSet: 6,
  batch: 7,
  settled: 8,
  goodbye: 9,
  call: 10,
  answer: 11,
  live: 12,
  patch: 13,
  packed: 14,
} as const;

export const MAX_MESSAGE_BYTES = 65_533;

/** The reasons of a Goodbye, by code. */
export const GOODBYES = ["other", "malformed", "version", "flood", "shutdown", "timeout", "too_large"] as const;
export type Goodbye = (typeof GOODBYES)[number];
