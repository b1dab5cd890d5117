import { find, make, setText } from "./dom.js";
import { SECONDS, type Second } from "./rates.js";
import { rateText } from "./text.js";

/** The classes of the style sheet. So many vars get a band of their own. */
const COLORS = ["c1", "c2", "c3", "c4", "c5", "c6"];

interface Band {
  readonly label: string;
  readonly color: string;
  /** Bytes a second, for each second. */
  readonly rates: readonly number[];
}

function sum(numbers: Iterable<number>): number {
  return [...numbers].reduce((total, number) => total + number, 0);
}

/** The least round number that is not below `peak`. */
function roundUp(peak: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(peak, 10)));
  return power * ([1, 1.5, 2, 3, 4, 6, 8].find((step) => step * power >= peak) ?? 10);
}

/** Bytes a second, stacked by var, with a legend. */
export class Plot {
  readonly #svg = find("plot", SVGSVGElement);
  readonly #legend = find("legend", HTMLElement);
  readonly #scale = find("scale", HTMLElement);
  readonly #rate = find("rate", HTMLElement);
  /** A var keeps its colour for as long as it has a band. */
  #colors = new Map<string, string>();
  #drawn: readonly Second[] | undefined;

  draw(seconds: readonly Second[]): void {
    if (seconds === this.#drawn) return;
    this.#drawn = seconds;
    const [bands, totals] = [this.#bands(seconds), seconds.map(({ total }) => total)];
    const top = roundUp(Math.max(0, ...totals));
    this.#svg.setAttribute("viewBox", `0 0 ${SECONDS} 1`);
    this.#svg.replaceChildren(...stack(bands, top));
    this.#legend.replaceChildren(...bands.map(legendLine));
    setText(this.#scale, rateText(top));
    const mean = sum(totals) / Math.max(1, totals.length);
    setText(this.#rate, `${rateText(totals.at(-1) ?? 0)} now · ${rateText(mean)} mean`);
  }

  #bands(seconds: readonly Second[]): Band[] {
    const names = this.#busiest(seconds);
    const band = (label: string, color: string, rate: (second: Second) => number) => ({
      label,
      color,
      rates: seconds.map(rate),
    });
    const others = band("other vars", "others", ({ byVar }) =>
      sum([...byVar].map(([name, rate]) => (names.includes(name) ? 0 : rate))),
    );
    return [
      ...names.map((name) => band(name, this.#colors.get(name) ?? "", ({ byVar }) => byVar.get(name) ?? 0)),
      ...(sum(others.rates) > 0 ? [others] : []),
      band("ids, indexes and headers", "framing", ({ total, byVar }) => Math.max(0, total - sum(byVar.values()))),
    ];
  }

  /** Also hands out the colours. */
  #busiest(seconds: readonly Second[]): string[] {
    const totals = new Map<string, number>();
    for (const { byVar } of seconds) for (const [name, rate] of byVar) totals.set(name, (totals.get(name) ?? 0) + rate);
    const names = [...totals]
      .sort((a, b) => b[1] - a[1])
      .slice(0, COLORS.length)
      .map(([name]) => name);
    const kept = names.map((name) => this.#colors.get(name));
    const free = COLORS.filter((color) => !kept.includes(color));
    this.#colors = new Map(names.map((name, at) => [name, kept[at] ?? free.shift() ?? ""]));
    return names;
  }
}

/** One path of bars for each band. The newest second is at the right. */
function stack(bands: readonly Band[], top: number): SVGPathElement[] {
  const heights: number[] = [];
  return bands.map(({ color, rates }) => {
    const bars = rates.map((rate, at) => {
      const floor = heights[at] ?? 0;
      heights[at] = floor + rate / top;
      return `M${SECONDS - rates.length + at + 0.1} ${1 - floor}h0.8v${-rate / top}h-0.8z`;
    });
    const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
    path.setAttribute("class", color);
    path.setAttribute("d", bars.join(""));
    return path;
  });
}

function legendLine({ label, color, rates }: Band): HTMLElement {
  const line = make("li", color);
  line.append(make("span", "label", label), make("span", "amount", rateText(rates.at(-1) ?? 0)));
  return line;
}
