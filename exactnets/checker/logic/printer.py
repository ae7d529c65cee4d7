"""A statement in words, so that a reader sees what was proved."""

import json
from collections import Counter
from typing import Any

from ..data import read_ratio
from ..tensors import Bumps, Net, Relu, Root
from .shapes import APPLYING

_RESERVED = {"relu", "sqrt", "length", "fold", "every", "and", "or", "not", "implies", "true", "false"}
_RESERVED |= {"zeros", "then", "over", "from", "further", "arguments", "claim", "with", "where"}
_INLINE_LENGTH = 160
# How tightly text binds: a connective, a comparison, a sum, a product, an atom.
LOGIC, COMPARISON, SUM, PRODUCT, ATOM = range(5)
Text = tuple[str, int]


def quote(name: str) -> str:
    """A user's name, which cannot pass for anything else. Our own names start with $."""
    return name if name.isidentifier() and name.isascii() and name not in _RESERVED else json.dumps(name)


def describe(statement: Any) -> str:
    variables = statement["variables"]
    kinds = {"real": "real", "size": "whole numbers", "sequence": "finite sequences of reals"}
    kinds |= {sort: sort for _, sort in variables if sort not in kinds}
    ranges = [
        f"{words} {', '.join(names)}"
        for sort, words in kinds.items()
        if (names := [quote(name) for name, kind in variables if kind == sort])
    ]
    (domain, claim), glossary = render(statement["definitions"], [quote(name) for name, _ in variables])
    lines = [f"for all {'; '.join(ranges)}"] if ranges else []
    lines += [] if domain == "true" else [f"with {domain}"]
    graphs = [definition for definition in statement["definitions"] if "blocks" not in definition]
    if any(node[0] == "reciprocal" for graph in graphs for node in graph["nodes"]):
        glossary.append("(1/$z) stands for 0 unless $z > 0")
    return "\n".join([*lines, f"claim {claim}", *(f"where {line}" for line in glossary)])


def named_nets(statement: Any) -> dict[str, Any]:
    """The nets that the claim itself applies. One that merely stands in the file does not count."""
    definitions = statement["definitions"]
    pending, seen = [(len(definitions) - 1, definitions[-1]["outputs"][1])], set()
    nets = {}
    while pending:
        owner, index = entry = pending.pop()
        if entry in seen or index < definitions[owner]["inputs"]:
            continue
        seen.add(entry)
        node = definitions[owner]["nodes"][index - definitions[owner]["inputs"]]
        pending += [(owner, operand) for operand in operands(node)]
        if node[0] in APPLYING:
            if "blocks" in definitions[node[1]]:
                nets[f"$f{node[1]}"] = definitions[node[1]]
            else:
                pending += [(node[1], output) for output in definitions[node[1]]["outputs"]]
    return nets


def render(definitions: list[Any], names: list[str]) -> tuple[list[str], list[str]]:
    """The outputs of the last definition, and a line for each name that they use."""
    glossary = []
    for index, definition in enumerate(definitions[:-1]):
        if "blocks" in definition:
            glossary.append(f"$f{index} is {_net(Net(definition, {}))}")
        else:
            inputs = [f"$a{position}" for position in range(definition["inputs"])]
            outputs, shared = _graph(definition, inputs, f"$f{index}.")
            glossary.append(f"$f{index}({', '.join(inputs)}) = {'; '.join([', '.join(outputs), *shared])}")
    outputs, shared = _graph(definitions[-1], names, "$")
    return outputs, shared + glossary


def _net(net: Net) -> str:
    blocks = list(zip(net.blocks, net.sizes[1:], strict=True))
    sizes = [net.sizes[0], *(size for block, size in blocks if isinstance(block, Relu)), net.sizes[-1]]
    more = [f", {block.centres.shape[0]} bumps" for block, _ in blocks if isinstance(block, Bumps)]
    more += [", square roots"] * any(isinstance(block, Root) for block in net.blocks)
    return f"the ReLU net {' -> '.join(map(str, sizes))}{''.join(more)} with SHA-256 {net.digest}"


def _graph(definition: Any, names: list[str], prefix: str) -> tuple[list[str], list[str]]:
    """Long or shared values get names. The prefix keeps those of each definition apart."""
    texts: list[Text] = [(name, ATOM) for name in names]
    uses = Counter(index for node in definition["nodes"] for index in operands(node))
    uses += Counter(definition["outputs"]) - Counter(set(definition["outputs"]))
    shared = []
    for node in definition["nodes"]:
        text, level = _node(node, texts)
        if len(text) > (_INLINE_LENGTH if uses[len(texts)] < 2 else 30) and uses[len(texts)]:
            shared.append(f"{prefix}{len(texts)} = {text}")
            text, level = f"{prefix}{len(texts)}", ATOM
        texts.append((text, level))
    return [texts[output][0] for output in definition["outputs"]], shared


def operands(node: Any) -> list[int]:
    fields = node[3:] if node[0] == "sum" else node[1:2] if node[0] == "output" else node[1:]
    fields = fields[1:] if node[0] in ("root", *APPLYING) else fields
    return [
        i for field in fields if field is not None for i in (field if isinstance(field, list) else [field])
    ]


def _node(node: Any, texts: list[Text]) -> Text:
    def at(index: int, level: int = LOGIC) -> str:
        return texts[index][0] if texts[index][1] >= level else f"({texts[index][0]})"

    def listed(indices: list[int]) -> str:
        return ", ".join(map(at, indices))

    def captures(indices: list[int]) -> str:
        return f", further arguments {listed(indices)}" if indices else ""

    match node:
        case ["sum", offset, weights, summands]:
            terms = [
                {"1": "", "-1": "-"}.get(weight, f"{weight}*") + at(operand, PRODUCT)
                for weight, operand in zip(weights, summands, strict=True)
            ]
            terms += [offset] if read_ratio(offset)[0] or not terms else []
            text = terms[0] + "".join(
                f" - {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms[1:]
            )
            return text, PRODUCT if len(terms) == 1 and text[0] != "-" else SUM
        case ["times", a, b]:
            return f"{at(a, PRODUCT)}*{at(b, PRODUCT)}", PRODUCT
        case ["root", square, z]:
            return f"({'-' * square.startswith('-')}sqrt({square.lstrip('-')})*{at(z, PRODUCT)})", ATOM
        case ["reciprocal", z]:
            return f"(1/{at(z, ATOM)})", ATOM
        case ["<=" | "<" | "==" as relation, a, b]:
            return f"{at(a)} {relation} {at(b)}", COMPARISON
        case ["and" | "or" as word, parts]:
            empty = "true" if word == "and" else "false"
            return f" {word} ".join(at(part, COMPARISON) for part in parts) or empty, LOGIC
        case ["implies", a, b]:
            return f"{at(a, COMPARISON)} implies {at(b, COMPARISON)}", LOGIC
        case ["list", prefix, items]:
            blank = items and all(at(item) == "0" for item in items)
            text = f"{len(items)} zeros" if blank else f"[{listed(items)}]"
            return (text if prefix is None else f"({at(prefix)} then {text})"), ATOM
        case ["output", of, position]:
            return f"{at(of)}[{position}]", ATOM
        case ["call", function, arguments]:
            return f"$f{function}({listed(arguments)})", ATOM
        case ["fold", step, over, start, captured]:
            return f"fold($f{step} over {at(over)} from ({listed(start)}){captures(captured)})", ATOM
        case ["every", condition, over, captured]:
            return f"every($f{condition} over {at(over)}{captures(captured)})", ATOM
        case ["at", of, indices]:
            return f"{at(of, ATOM)}[{listed(indices)}]", ATOM
        case ["tree" | "range" | "forall" as kind, function, *fields, captured]:
            return (
                f"{kind}($f{function}{''.join(f' over {at(field)}' for field in fields)}{captures(captured)})",
                ATOM,
            )
    name, operand = node
    return f"{name}({at(operand)})", ATOM
