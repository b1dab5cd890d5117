import { type Codec, type CodecOf, type Field, integerRange, isFourFractions, isSmallestThree } from "../wire/codec.js";
import type { Blend, Var } from "../wire/manifest.js";
import { isList, isMap, isStruct, type Struct, type Value } from "../wire/value.js";
import { slerp } from "./rotation.js";

const TURNS: Record<Blend, number> = { codec: 0, degrees: 360, radians: 2 * Math.PI, rotation: 0 };
const MAX_SINGLE = 3.4028234663852886e38;
const NANOS = 1e9;

const clamp = (n: number, min: number, max: number) => Math.min(Math.max(n, min), max);
const modulo = (n: number, by: number) => n - Math.floor(n / by) * by;
const numbers = (value: Value | undefined) => value as readonly number[];

/** `a` at a share of 0 and `b` at 1. A share above 1 carries the change on. */
export function blend({ codec, smooth = "codec" }: Var, a: Value, b: Value, share: number): Value {
  return share === 0 ? a : share === 1 ? b : new Blender(smooth, share).value(codec, a, b);
}

class Blender {
  readonly #blend: Blend;
  readonly #share: number;

  constructor(blend: Blend, share: number) {
    this.#blend = blend;
    this.#share = share;
  }

  value(codec: Codec, a: Value, b: Value): Value {
    if (a === null || b === null) return a;
    switch (codec.kind) {
      case "integer":
        return typeof a === "bigint"
          ? this.#big(codec, a, b as bigint)
          : this.#integer(codec, a as number, b as number);
      case "float":
        return clamp(this.#number(a as number, b as number), ...this.#finite(a));
      case "double":
        return this.#number(a as number, b as number);
      case "quantized":
        return this.#quantized(codec, a as number, b as number);
      case "vector":
      case "normal":
      case "angle":
      case "color":
        return this.#components(codec.kind, a, b);
      case "optional":
        return this.value(codec.inner, a, b);
      case "array":
      case "list":
        if (this.#blend === "rotation" && isFourFractions(codec))
          return this.#rotation(Array<Codec>(4).fill(codec.inner), numbers(a), numbers(b));
        return isList(a) && isList(b) && a.length === b.length
          ? a.map((item, at) => this.value(codec.inner, item, b[at] ?? null))
          : a;
      case "map":
        return this.#pairs(a, b, (x, y) => this.value(codec.inner, x, y));
      case "struct":
        return this.#struct(codec, a as Struct, b as Struct);
      case "variant": {
        const [from, to] = [a as Struct, b as Struct];
        const chosen = codec.fields.find(({ name }) => name === from.case && name === to.case);
        return chosen
          ? { case: chosen.name, value: this.value(chosen.codec, from.value ?? null, to.value ?? null) }
          : a;
      }
      case "auto":
      case "table":
        return this.#auto(a, b);
      default:
        return a;
    }
  }

  #number(a: number, b: number, turn = TURNS[this.#blend]): number {
    const change = turn ? b - a - Math.round((b - a) / turn) * turn : b - a;
    // From the nearer end, so that an angle mostly stays in the range that the game keeps it in.
    const result = this.#share > 0.5 ? b - (1 - this.#share) * change : a + this.#share * change;
    return Number.isFinite(result) && change !== 0 ? result : a;
  }

  /** The range of a single. One that is not finite stays as it is. */
  #finite(a: Value): [number, number] {
    return Number.isFinite(a) ? [-MAX_SINGLE, MAX_SINGLE] : [-Infinity, Infinity];
  }

  /** Brings a number into a range: by whole turns if it is an angle and that helps, and else to the nearer end. */
  #within(n: number, min: number, max: number): number {
    const turn = TURNS[this.#blend];
    if (!turn || (n >= min && n <= max)) return clamp(n, min, max);
    const turned = min + modulo(n - min, turn);
    return turned <= max ? turned : turned - max < min + turn - turned ? max : min;
  }

  #integer(codec: CodecOf<"integer">, a: number, b: number): number {
    const [min, beyond] = integerRange(codec);
    return Math.round(this.#within(Math.round(this.#number(a, b)), min, beyond - 1)) + 0;
  }

  #big(codec: CodecOf<"integer">, a: bigint, b: bigint): bigint {
    const [min, beyond] = integerRange(codec);
    const n = a + BigInt(Math.round(this.#number(0, Number(b - a))));
    return n < min ? BigInt(min) : n >= beyond ? BigInt(beyond) - 1n : n;
  }

  #quantized({ min, max, turn }: CodecOf<"quantized">, a: number, b: number): number {
    return turn ? min + modulo(this.#number(a, b, turn) - min, turn) : this.#within(this.#number(a, b), min, max);
  }

  #components(kind: Value | undefined, a: Value | undefined, b: Value | undefined): Value {
    return numbers(a).map((from, at) => {
      const to = numbers(b)[at] ?? from;
      if (kind === "color") return clamp(Math.round(this.#number(from, to, 0)), 0, 255);
      return clamp(this.#number(from, to, kind === "angle" ? 360 : undefined), ...this.#finite(from));
    });
  }

  #pairs(a: Value, b: Value, each: (a: Value, b: Value) => Value): Value {
    if (!isMap(a) || !isMap(b)) return a;
    // A key that is an object is never the same one twice.
    const identity = (key: Value) =>
      typeof key === "object" ? JSON.stringify(key) : typeof key === "string" ? `"${key}` : key;
    const others = new Map([...b].map(([key, value]) => [identity(key), value]));
    return new Map([...a].map(([key, value]) => [key, each(value, others.get(identity(key)) ?? null)]));
  }

  #auto(a: Value, b: Value): Value {
    if (typeof a === "number" && typeof b === "number") return this.#number(a, b);
    if (!isStruct(a) || !isStruct(b)) return this.#pairs(a, b, (x, y) => this.#auto(x, y));
    return a.tag && a.tag === b.tag && isList(a.value)
      ? { tag: a.tag, value: this.#components(a.tag, a.value, b.value) }
      : a;
  }

  #struct(codec: CodecOf<"struct">, a: Struct, b: Struct): Value {
    const { fields } = codec;
    const named = (values: readonly Value[]) =>
      Object.fromEntries(fields.map(({ name }, at) => [name, values[at] ?? null]));
    const row = (value: Struct) => fields.map(({ name }) => value[name] ?? null);
    if (isSmallestThree(codec)) return this.#smallestThree(fields, a, b);
    if (this.#blend === "rotation" && isFourFractions(codec)) {
      return named(
        this.#rotation(
          fields.map((field) => field.codec),
          numbers(row(a)),
          numbers(row(b)),
        ),
      );
    }
    const isPart = ({ name, codec }: Field) => (name === "secs" || name === "nanos") && codec.kind === "integer";
    if (fields.length === 2 && fields.every(isPart)) return this.#duration(a, b);
    return named(fields.map((field) => this.value(field.codec, a[field.name] ?? null, b[field.name] ?? null)));
  }

  #duration(a: Struct, b: Struct): Value {
    const total = ({ secs, nanos }: Struct) =>
      BigInt(secs as number | bigint) * BigInt(NANOS) + BigInt(nanos as number | bigint);
    const sum = total(a) + BigInt(Math.round(this.#number(0, Number(total(b) - total(a)), 0)));
    const n = sum < 0n ? 0n : sum;
    const like = (model: Value | undefined, part: bigint) => (typeof model === "bigint" ? part : Number(part));
    return { secs: like(a.secs, n / BigInt(NANOS)), nanos: like(a.nanos, n % BigInt(NANOS)) };
  }

  #rotation(codecs: readonly Codec[], a: readonly number[], b: readonly number[]): readonly number[] {
    return slerp(a, b, this.#share).map((n, at) => inRange(codecs[at], n));
  }

  #smallestThree(fields: readonly Field[], a: Struct, b: Struct): Value {
    const codecs = fields.map((field) => field.codec);
    const members = codecs.flatMap((codec) => (codec.kind === "enum" ? [...codec.members.values()] : []));
    const [component] = codecs.flatMap((codec) => (codec.kind === "array" ? [codec.inner] : []));
    const whole = ({ largest, smallest }: Struct) => {
      const parts = [...numbers(smallest)];
      const position = members.findIndex((member) => member === largest);
      parts.splice(position, 0, Math.sqrt(Math.max(0, 1 - Math.hypot(...parts) ** 2)));
      return parts;
    };
    const q = slerp(whole(a), whole(b), this.#share);
    const sizes = q.map(Math.abs);
    const position = sizes.indexOf(Math.max(...sizes));
    if (position < 0) return a;
    const sign = (q[position] ?? 0) < 0 ? -1 : 1;
    return {
      largest: members[position] ?? null,
      smallest: q.filter((_, at) => at !== position).map((n) => inRange(component, n * sign)),
    };
  }
}

function inRange(codec: Codec | undefined, n: number): number {
  return codec?.kind === "quantized" ? clamp(n, codec.min, codec.max) : n;
}
