"""Fills corpus/ with seeds, most of them from the specification's vectors."""

import hashlib
import json
import random
import re
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
Case = dict[str, Any]


def save(target: str, seed: bytes) -> None:
    folder = HERE / "corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


def vectors(name: str) -> Case:
    return json.loads((HERE / ".." / "spec" / "vectors" / f"{name}.json").read_text("utf-8"))


def step(call: int, payload: bytes) -> bytes:
    return bytes([call, len(payload)]) + payload


def capture(messages: list[bytes]) -> bytes:
    return b"CITYRPC\x01" + b"".join(len(message).to_bytes(2, "little") + message for message in messages)


def save_captures(steps: list[Case]) -> None:
    for report in range(8):
        save("capture_file", bytes([report]) + capture([bytes.fromhex(case["receive"]) for case in steps if "receive" in case]))


def packed(bits: str) -> bytes:
    return int(bits[::-1] or "0", 2).to_bytes((len(bits) + 7) // 8, "little")


def client_step(case: Case) -> bytes:
    if "receive" in case:
        return step(0, bytes.fromhex(case["receive"]))
    for call, key in [(2, "spawn"), (3, "join"), (4, "despawn")]:
        if key in case:
            return step(call, bytes([case[key], case.get("userid", 0) % 256]))
    return step(5, bytes([8, 1])) if "set" in case else step(1, bytes([5]))


def seed_values() -> None:
    for case in vectors("values")["values"]:
        save("decoders", b"\0" + bytes.fromhex(case["codec_hex"]) + packed(case.get("bits", "")))
        if "write" in case:
            ops = [{"op": "join", "slot": 1, "userid": 1}, {"op": "set", "entity": 1, "vars": {"tag": case["write"]}}]
            save("trace_file", "\n".join(map(json.dumps, ops)).encode())


def seed_messages() -> None:
    for name in ["messages", "refusals"]:
        file = vectors(name)
        for case in file[name]:
            message = bytes.fromhex(case["hex"])
            earlier = [bytes.fromhex(file["manifests"][case["manifest"]])] if case["manifest"] else []
            save("decoders", (b"\2" if case.get("to") == "server" else b"\1") + message)
            save("decoders", b"\3" + (earlier or [message])[0][3:])
            save("client", b"".join(step(0, part) for part in earlier + [message]))
            save("capture_file", b"\3" + capture(earlier + [message]))


def seed_connections() -> None:
    for connection in vectors("connections")["connections"]:
        steps = connection["steps"]
        save("client", b"".join(map(client_step, steps)))
        save("server", b"".join(step(0, bytes.fromhex(sent)) + step(101, b"") for case in steps for sent in case["sent"]))
        save_captures(steps)


def seed_patches() -> None:
    file = vectors("patches")
    for case in file["patches"]:
        save("patch", bytes.fromhex(case["codec_hex"]) + packed(case["old"] + case["patch"]))
    for connection in file["connections"]:
        steps = [{"receive": file["manifests"][connection["manifest"]]}, *connection["steps"]]
        save("client", b"".join(map(client_step, steps)))
        save_captures(steps)


def seed_compact() -> None:
    file = vectors("compact")
    for connection in file["connections"] + file["datagrams"]:
        manifest = [{"receive": file["manifests"][connection["manifest"]]}] if connection["manifest"] else []
        steps = [case for case in manifest + connection["steps"] if len(case.get("receive", "")) < 2 * 256][:60]
        sent = [(int("datagram" in case), case.get("receive") or case.get("datagram")) for case in steps]
        save("compact", b"".join(step(call, bytes.fromhex(payload)) for call, payload in sent if payload))
        save("client", b"".join(map(client_step, steps)))
        save_captures(steps)


def seed_the_rest() -> None:
    schema = (HERE / "schema.toml").read_text("utf-8")
    save("schema_file", schema.encode())
    for var in re.findall(r"^    (\{.*\}),$", schema, re.MULTILINE):
        save("schema_file", f"var = [{var}]".encode())
    save("trace_file", (HERE / "trace.jsonl").read_bytes())
    for number in range(20):
        noise = random.Random(number).randbytes(50 * (number + 1))
        save("model", noise)
        save("datagrams", noise)
        save("round_trip", noise)


seed_values()
seed_messages()
seed_connections()
seed_patches()
seed_compact()
seed_the_rest()
