"""Types and signatures from rustdoc's JSON, as text that does not depend on where an item is defined."""

from typing import Any

Json = dict[str, Any]


def variant(tagged: Any) -> tuple[str, Any]:
    """The case and the content of one of rustdoc's enums."""
    return (tagged, None) if isinstance(tagged, str) else next(iter(tagged.items()))


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


class Syntax:
    def __init__(self, paths: Json) -> None:
        self.paths = paths

    def path(self, path: Json) -> str:
        crate, *_, name = self.paths.get(str(path["id"]), {"path": ["cityrp", path["path"].split("::")[-1]]})["path"]
        # Our own items may move between modules and crates, as long as their public paths stay.
        return (name if crate.startswith("cityrp") else f"{crate}::{name}") + self.arguments(path["args"])

    def arguments(self, arguments: Any) -> str:
        match variant(arguments or "none"):
            case "angle_bracketed", {"args": given, "constraints": constraints}:
                return angled([*map(self.term, given), *map(self.constraint, constraints)])
            case "parenthesized", {"inputs": inputs, "output": output}:
                return self.call(inputs, output)
        return ""

    def term(self, term: Json) -> str:
        kind, content = variant(term)
        return self.type(content) if kind == "type" else content if kind == "lifetime" else content["expr"]

    def constraint(self, constraint: Json) -> str:
        kind, content = variant(constraint["binding"])
        return constraint["name"] + (f" = {self.term(content)}" if kind == "equality" else f": {self.bounds(content)}")

    def bounds(self, bounds: list[Json]) -> str:
        texts = []
        for kind, content in map(variant, bounds):
            if kind == "trait_bound":
                texts.append("?Sized" if content["modifier"] == "maybe" else self.path(content["trait"]))
            else:
                texts.append(content if kind == "outlives" else f"use{angled([variant(name)[1] for name in content])}")
        return " + ".join(sorted(texts, key=lambda text: (text == "?Sized", text)))

    def call(self, inputs: list[Json], output: Json | None) -> str:
        return f"({', '.join(map(self.type, inputs))})" + (f" -> {self.type(output)}" if output else "")

    def type(self, type_: Any) -> str:
        match variant(type_):
            case "resolved_path", path:
                return self.path(path)
            case ("generic" | "primitive"), name:
                return name
            case "tuple", parts:
                return f"({''.join(self.type(part) + ',' for part in parts)})"
            case "slice", of:
                return f"[{self.type(of)}]"
            case "array", {"type": of, "len": length}:
                return f"[{self.type(of)}; {length}]"
            case "borrowed_ref", {"lifetime": lifetime, "is_mutable": is_mutable, "type": of}:
                return f"&{lifetime + ' ' if lifetime else ''}{'mut ' * is_mutable}{self.type(of)}"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", {"traits": traits, "lifetime": lifetime}:
                return "dyn " + " + ".join(sorted(self.path(one["trait"]) for one in traits) + [lifetime] * bool(lifetime))
            case "function_pointer", {"sig": signature}:
                return "fn" + self.call([of for _, of in signature["inputs"]], signature["output"])
            case "qualified_path", {"self_type": owner, "name": name, "args": arguments}:
                return f"{self.type(owner)}::{name}{self.arguments(arguments)}"
        raise ValueError(f"this kind of type is not handled: {type_}")

    def generics(self, generics: Json) -> tuple[str, str]:
        """The parameters, and all of their bounds as a `where` clause, wherever they were written."""
        parameters, demands = [], []
        for parameter in generics["params"]:
            name, (kind, content) = parameter["name"], variant(parameter["kind"])
            if kind == "lifetime":
                parameters.append(name)
                demands += [f"{name}: {other}" for other in content["outlives"]]
            elif kind == "const":
                parameters.append(f"const {name}: {self.type(content['type'])}")
            elif not content["is_synthetic"]:
                parameters.append(name + (f" = {self.type(content['default'])}" if content["default"] else ""))
                demands += [f"{name}: {self.bounds([bound])}" for bound in content["bounds"]]
        for kind, content in map(variant, generics["where_predicates"]):
            if kind == "bound_predicate":
                demands += [f"{self.type(content['type'])}: {self.bounds([bound])}" for bound in content["bounds"]]
            else:
                demands += [f"{content['lifetime']}: {other}" for other in content["outlives"]]
        return angled(parameters), "".join(f" where {demand};" for demand in sorted(set(demands)))
