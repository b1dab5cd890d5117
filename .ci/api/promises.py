"""Usage: promises.py RELEASED TODAY. Each is a folder with rustdoc's JSON of the crates, and cargo's metadata.json.

It lists what the release promised and today's crates do not keep. Versions play no part, so nothing may break.
A signature must stay the same, but for the names of its arguments and parameters, and for bounds that are dropped.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from syntax import Json, Syntax, variant

# Traits that stable Rust cannot name.
UNNAMEABLE = {"core::Freeze", "core::UnsafeUnpin", "core::StructuralPartialEq", "core::TrivialClone"}
PARAMETERS = re.compile(r"(?:\bimpl|^\w+ [\w:]+)<([^>]*)>")
DEMAND = re.compile(r" where [^ ].*?;(?= where |$)")


class Crate:
    def __init__(self, file: Path) -> None:
        self.json = json.loads(file.read_text("utf-8"))
        self.syntax = Syntax(self.json["paths"])

    def all_items(self, ids: list[int | None]) -> list[Json]:
        return [self.json["index"][str(id_)] for id_ in ids if str(id_) in self.json["index"]]

    def items(self, ids: list[int | None]) -> list[Json]:
        """Those that are not hidden. rustdoc lists these too, since a hidden module can define a public item."""
        return [item for item in self.all_items(ids) if {"other": "#[doc(hidden)]"} not in item["attrs"]]


def has_default(member: Json) -> bool:
    kind, inner = variant(member["inner"])
    return bool(inner[{"function": "has_body", "assoc_const": "value", "assoc_type": "type"}[kind]])


def with_elided_lifetimes(promise: str) -> str:
    """A method is the same in `impl<'a> T<'a>` as in `impl T<'_>`, unless it names the lifetime."""
    member, _, block = promise.partition(" in impl")
    if not block:
        return promise
    subject = block.partition(" where ")[0]
    for lifetime in re.findall(r"'[a-z]\w*", subject):
        if len(re.findall(rf"{lifetime}\b", promise)) == 2 == len(re.findall(rf"{lifetime}\b", subject)):
            block = re.sub(rf"{lifetime}\b", "'_", re.sub(rf"{lifetime}\b(, )?", "", block, count=1))
    return f"{member} in impl{block.removeprefix('<>')}"


class Api:
    """A statement for each thing that a user can rely on, and for each that the implementer of a trait must write."""

    def __init__(self, folder: Path) -> None:
        crates = {file.stem: Crate(file) for file in folder.glob("cityrp_*.json")}
        self.defined = {
            (entry["kind"], *entry["path"]): (crate, item)
            for crate in crates.values()
            for id_, entry in crate.json["paths"].items()
            if entry["crate_id"] == 0
            for item in crate.items([int(id_)])
        }
        roots = [(crate, crate.items([crate.json["root"]])[0], name) for name, crate in crates.items()]
        exports = [export for root in roots for export in self.exports(*root)]
        public = {item["name"] for _, item, _ in exports}
        self.unnameable = {key[-1] for key in self.defined if key[0] in ("struct", "enum", "trait")} - public
        self.duties: dict[str, set[str]] = {}
        self.promises = {promise for export in exports for promise in self.item(*export)}
        for package in json.loads((folder / "metadata.json").read_text("utf-8"))["packages"]:
            if package["name"].replace("-", "_") in crates:
                self.promises.update(list(self.package(package)))

    def package(self, package: Json) -> Iterator[str]:
        name = package["name"]
        for feature, implied in package["features"].items():
            yield f"{name} has the feature {feature}"
            yield from (f"{name}: {feature} turns on {other}" for other in implied if other in package["features"])
        own = [promise for promise in self.promises if name.replace("-", "_") + "::" in promise]
        for dependency in package["dependencies"]:
            shown = re.compile(rf"\b{dependency['name'].replace('-', '_')}::")
            if dependency["kind"] is None and "path" not in dependency and any(map(shown.search, own)):
                series = re.findall(r"(?:0\.)*\d+", dependency["req"])[0]
                yield f"the API exposes {dependency['name']} {series}"

    def exports(self, crate: Crate, module: Json, path: str) -> Iterator[tuple[Crate, Json, str]]:
        """Each item under a module, with the crate that defines it and a path that leads to it."""
        for item in crate.items(module["inner"]["module"]["items"]):
            use = item["inner"].get("use", {"name": item["name"], "is_glob": False})
            owner, item = self.source(crate, use["id"]) or (crate, item) if "id" in use else (crate, item)
            inner_path = path if use["is_glob"] else f"{path}::{use['name']}"
            yield owner, item, inner_path
            if "module" in item["inner"]:
                yield from self.exports(owner, item, inner_path)

    def source(self, crate: Crate, id_: int) -> tuple[Crate, Json] | None:
        for item in crate.all_items([id_]):
            return crate, item
        entry = crate.json["paths"][str(id_)]
        return self.defined.get((entry["kind"], *entry["path"]))

    def item(self, crate: Crate, item: Json, path: str, context: str = "") -> Iterator[str]:
        (kind, inner), syntax = variant(item["inner"]), crate.syntax
        parameters, demands = syntax.generics(inner["generics"]) if "generics" in inner else ("", "")
        is_closed = "non_exhaustive" not in item["attrs"]
        match kind:
            case "module":
                yield f"mod {path}"
            case "use":
                origin = crate.json["paths"][str(inner["id"])]["path"]
                yield f"{path} is {origin[0]}::{origin[-1]}"
            case "function":
                signature = syntax.call([of for _, of in inner["sig"]["inputs"]], inner["sig"]["output"])
                is_method = [name for name, _ in inner["sig"]["inputs"][:1]] == ["self"]
                yield f"{'method' if is_method else 'fn'} {path}{parameters}{signature}{context}{demands}"
                yield from [f"{path} is const"] * inner["header"]["is_const"]
            case "constant" | "assoc_const" | "static":
                yield f"const {path}: {syntax.type(inner['type'])}{context}"
            case "type_alias" | "assoc_type":
                meaning = syntax.type(inner["type"]) if inner["type"] else syntax.bounds(inner["bounds"])
                yield f"type {path}{parameters} = {meaning}"
            case "struct" | "variant":
                yield f"{kind} {path}{parameters}{demands}"
                yield from self.fields(crate, inner["kind"], path, is_closed)
            case "enum":
                yield f"enum {path}{parameters}{demands}"
                yield from self.variants(crate, inner, path, is_closed)
            case "trait":
                yield f"trait {path}{parameters}: {syntax.bounds(inner['bounds'])}{demands}"
                yield from [f"{path} can be dyn"] * inner["is_dyn_compatible"]
                yield from self.members(crate, inner, path)
            case "proc_macro":
                yield f"{inner['kind']} macro {path}"
                yield from (f"{path} takes #[{helper}]" for helper in inner["helpers"])
            case "macro":
                yield f"macro {path}"
            case _:
                raise ValueError(f"this kind of item is not handled: {kind} {path}")
        for block in crate.items(inner.get("impls", []) + inner.get("implementations", []) if isinstance(inner, dict) else []):
            yield from self.implementation(crate, block["inner"]["impl"], path)

    def fields(self, crate: Crate, shape: Json | str, path: str, is_closed: bool) -> Iterator[str]:
        form, content = variant(shape)
        ids = content["fields"] if isinstance(content, dict) else content or []
        fields = crate.items(ids)
        yield from (f"field {path}.{field['name']}: {crate.syntax.type(field['inner']['struct_field'])}" for field in fields)
        if is_closed and len(fields) == len(ids) and not (isinstance(content, dict) and content["has_stripped_fields"]):
            yield f"{path} is {form} with only [{', '.join(sorted(field['name'] for field in fields))}]"

    def variants(self, crate: Crate, enum: Json, path: str, is_closed: bool) -> Iterator[str]:
        variants = crate.items(enum["variants"])
        for one in variants:
            yield from self.item(crate, one, f"{path}::{one['name']}")
        if is_closed and not enum["has_stripped_variants"]:
            yield f"{path} has only [{', '.join(sorted(one['name'] for one in variants))}]"
        if all(one["inner"]["variant"]["kind"] == "plain" for one in variants):
            number = -1
            for one in variants:
                given = one["inner"]["variant"]["discriminant"]
                number = int(given["value"]) if given else number + 1
                yield f"{path}::{one['name']} casts to {number}"

    def members(self, crate: Crate, trait: Json, path: str) -> Iterator[str]:
        for member in crate.items(trait["items"]):
            # Implementers repeat a member's bounds, so here none may be dropped either.
            yield from (f"{promise} (exactly)" for promise in self.item(crate, member, f"{path}::{member['name']}"))
        shown = {member["name"] for member in crate.items(trait["items"])}
        required = {member["name"] for member in crate.all_items(trait["items"]) if not has_default(member)}
        self.duties[path] = required
        # Nobody was told how to implement a trait that needs a hidden member.
        yield from [f"{path} can be implemented"] * (required <= shown)

    def implementation(self, crate: Crate, block: Json, path: str) -> Iterator[str]:
        if block["blanket_impl"] or block["is_negative"]:
            return
        (parameters, demands), subject = crate.syntax.generics(block["generics"]), crate.syntax.type(block["for"])
        members = crate.items(block["items"])
        if not block["trait"]:
            for member in members:
                context = f" in impl{parameters} {subject}{demands}" if "<" in subject else ""
                for promise in self.item(crate, member, f"{path}::{member['name']}", context):
                    yield with_elided_lifetimes(promise) if context else re.sub(r"\bSelf\b", subject, promise)
        elif (trait := crate.syntax.path(block["trait"])) not in UNNAMEABLE:
            head = f"{path}: impl{parameters} {trait} for {subject}"
            if self.unnameable & set(re.findall(r"(?<![:\w])\w+", f"{trait} {subject}")):
                return
            yield head + demands
            for member in members:
                if "assoc_type" in member["inner"]:
                    yield f"{head} has {member['name']} = {crate.syntax.type(member['inner']['assoc_type']['type'])}"


def with_numbered_parameters(promise: str) -> str:
    names = re.findall(r"(?:^|, )(?:const )?('?\w+)", ", ".join(PARAMETERS.findall(promise)))
    return re.sub(r"(?<![:\w])'?\w+", lambda word: f"${names.index(word[0])}" if word[0] in names else word[0], promise)


def split(promise: str) -> tuple[str, set[str], int]:
    """A promise without its bounds, the bounds that ask something of a user, and how many waive `Sized`."""
    promise = with_numbered_parameters(promise)
    if promise.endswith("(exactly)") or promise.startswith("trait "):
        return promise, set(), 0
    demands = {demand for demand in DEMAND.findall(promise) if "?Sized" not in demand}
    return DEMAND.sub("", promise).replace(" + ?Sized", ""), demands, promise.count("?Sized")


def breaks(released: Api, today: Api) -> Iterator[str]:
    offers: dict[str, list[tuple[set[str], int]]] = {}
    for head, demands, waivers in map(split, today.promises):
        offers.setdefault(head, []).append((demands, waivers))
    for promise in released.promises:
        head, demanded, waived = split(promise)
        if not any(demands <= demanded and waivers >= waived for demands, waivers in offers.get(head, [])):
            yield f"no longer true: {promise}"
    for trait, duties in released.duties.items():
        if f"{trait} can be implemented" in released.promises:
            yield from (f"implementers must now write {trait}::{name}" for name in today.duties.get(trait, set()) - duties)


if __name__ == "__main__":
    released, today = (Api(Path(folder)) for folder in sys.argv[1:])
    broken = sorted(breaks(released, today))
    print(*broken, f"{len(broken)} of the release's {len(released.promises)} promises are broken", sep="\n")
    sys.exit(bool(broken))
