const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const encoder = new TextEncoder();
const ESCAPE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

export function decodeUtf8(bytes: Uint8Array): string | undefined {
  try {
    return decoder.decode(bytes);
  } catch {
    return undefined;
  }
}

/** The length of the well-formed sequence that starts at `at`, or 0. */
function sequenceLength(bytes: Uint8Array, at: number): number {
  const lead = bytes[at] ?? 0;
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;
  const length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  const second = bytes[at + 1] ?? 0;
  if (second < (lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80)) return 0;
  if (second > (lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf)) return 0;
  for (let next = 2; next < length; next++) if (!isContinuation(bytes[at + next])) return 0;
  return length;
}

export function isContinuation(byte = 0): boolean {
  return (byte & 0xc0) === 0x80;
}

/** Any bytes as a string. A byte that is not UTF-8 becomes a lone surrogate from U+DC80, so nothing is lost. */
export function bytesToString(bytes: Uint8Array): string {
  const parts: string[] = [];
  let start = 0;
  for (let at = 0; at < bytes.length;) {
    const length = sequenceLength(bytes, at);
    if (length === 0) {
      if (at > start) parts.push(decoder.decode(bytes.subarray(start, at)));
      parts.push(String.fromCharCode(ESCAPE + (bytes[at] ?? 0)));
      start = at + 1;
    }
    at += length || 1;
  }
  parts.push(decoder.decode(bytes.subarray(start)));
  return parts.join("");
}

/** The bytes that a string value stands for: the inverse of {@link bytesToString}. */
export function stringToBytes(text: string): Uint8Array {
  if (!ESCAPED_BYTE.test(text)) return encoder.encode(text);
  const parts = text.split(ESCAPED_BYTE);
  return concat(parts.map((part, at) => (at % 2 ? Uint8Array.of(part.charCodeAt(0) - ESCAPE) : encoder.encode(part))));
}

/** As much of `text` as fits `max` bytes of well-formed UTF-8. */
export function fitUtf8(text: string, max: number): Uint8Array {
  const bytes = new Uint8Array(max);
  return bytes.subarray(0, encoder.encodeInto(text, bytes).written);
}

export function concat(parts: readonly Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    whole.set(part, at);
    at += part.length;
  }
  return whole;
}
