import { type Bits, Writer, zigzag } from "./bits.js";
import { Kind } from "./kinds.js";
import type { Manifest, Var } from "./manifest.js";

const CREDENTIALS_TAG = 1;
export const MAX_CREDENTIAL_BYTES = 4096;
export const MAX_INPUTS = 32;
/** So many indexes of the greatest width fit one ResyncRequest. */
export const MAX_REQUESTED = 29_000;

const start = (kind: number) => new Writer().uint(kind, 4);

/** The flag *is nil*, and the value unless there is none. */
function withValue(writer: Writer, value: Bits | undefined): Writer {
  return value ? writer.flag(false).bits(value) : writer.flag(true);
}

export function sync(features: number, manifest: number, credentials?: Uint8Array): Uint8Array {
  const extension = new Writer();
  if (credentials?.length) extension.uint(CREDENTIALS_TAG, 8).blob(credentials);
  return start(Kind.sync).uint(1, 8).uint(features, 16).uint(manifest, 16).blob(extension.toBytes()).toBytes();
}

export function goodbye(code: number, text: string): Uint8Array {
  return start(Kind.goodbye).uint(code, 8).text(text).toBytes();
}

export function resyncRequest({ entityBits }: Manifest, indexes: readonly number[]): Uint8Array {
  const writer = start(Kind.resyncRequest).uint(indexes.length, 16);
  for (const index of indexes) writer.uint(index, entityBits);
  return writer.toBytes();
}

export function clientSet({ idBits }: Manifest, sequence: number, v: Var, value: Bits | undefined): Uint8Array {
  return withValue(start(Kind.clientSet).uint(sequence, 16).uint(v.id, idBits), value).toBytes();
}

export function call(
  manifest: Manifest,
  number: bigint,
  removals: bigint,
  index: number,
  v: Var,
  value: Bits | undefined,
): Uint8Array {
  const writer = start(Kind.call)
    .number(number)
    .number(removals)
    .flag(index !== manifest.ownIndex);
  if (index !== manifest.ownIndex) writer.uint(index, manifest.entityBits);
  return withValue(writer.uint(v.id, manifest.idBits), value).toBytes();
}

export interface EncodedInput {
  readonly number: number;
  /** The server's time that the client was showing, in microseconds. */
  readonly seen: bigint;
  readonly bits: Bits | undefined;
}

function withInputs(writer: Writer, inputs: readonly EncodedInput[]): Uint8Array {
  writer.number(BigInt(inputs.length));
  if (inputs[0]) writer.counter(BigInt(inputs[0].number));
  let before = 0n;
  for (const { seen, bits } of inputs) {
    withValue(writer.number(zigzag(BigInt.asIntN(64, seen - before))), bits);
    before = seen;
  }
  return writer.toBytes();
}

export function live(inputs: readonly EncodedInput[]): Uint8Array {
  return withInputs(start(Kind.live), inputs);
}

export interface Receipt {
  readonly newest: bigint;
  readonly window: bigint;
  /** Microseconds. */
  readonly held: bigint;
}

export function ack(
  tag: number,
  messages: bigint,
  receipt: Receipt | undefined,
  inputs: readonly EncodedInput[],
): Uint8Array {
  const writer = new Writer()
    .uint(tag, 16)
    .counter(messages)
    .flag(receipt !== undefined);
  if (receipt) writer.counter(receipt.newest).big(receipt.window, 64).number(receipt.held);
  return withInputs(writer, inputs);
}
