export type {
  Answer,
  AnySchema,
  Closed,
  Drop,
  Engine,
  Entity,
  Failure,
  Input,
  Options,
  Outcome,
  Reports,
  Schema,
  Tick,
  Traffic,
} from "./api.js";
export { Client } from "./client.js";
export {
  type Address,
  connect,
  type Connection,
  type ConnectionState,
  type ConnectOptions,
  dial,
} from "./net/connect.js";
export { frame, Frames } from "./net/frames.js";
export { type Conditions, impair } from "./net/impair.js";
export { type Dial, prefer, type Receiver, type Transport } from "./net/transport.js";
export { type SocketClass, webSocket } from "./net/websocket.js";
export { webTransport } from "./net/webtransport.js";
export { Bits } from "./wire/bits.js";
export type { Codec, Field, Layout } from "./wire/codec.js";
export { Fault, type FaultName } from "./wire/fault.js";
export type { Goodbye } from "./wire/kinds.js";
export type { Blend, Feature, Manifest, Var } from "./wire/manifest.js";
export { stringToBytes } from "./wire/text.js";
export type { Auto, Color, Member, Struct, Table, Tagged, Value, Variant, Vector } from "./wire/value.js";
