"""Certificates replayed in Lean: counts, times and sizes, as Markdown tables.

    python benchmarks/lean.py [FOLDER or CERTIFICATE ...]

It takes those of `exactnets prove` unless some are named, and adds the 4-step gate proved by cells alone.
Times are of the wall clock, with one file on each core. Writing a file counts towards its time.
"""

import sys
from collections import Counter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import exactnets as en
from exactnets import checker
from exactnets import constructions as c
from exactnets.lean.exporting import export_all, run_all
from exactnets.lean.running import Lean
from exactnets.reporting import scope, scripts
from exactnets.reporting.rows import by_file

LIMIT, TARGET_SECONDS, TARGET_SHARE = 300, 60, 0.9
ANALYSIS = {"exp", "log", "sin", "cos", "tanh", "atan", "pow", "integral"}
ALL_SIZES, OTHERS, ANALYTIC, GATE = KINDS = (
    "All sizes", "Others", "With smooth functions or integrals", "4-step gate, by cells alone",
)  # fmt: skip


def gate():
    u, v = en.variables("u v")
    claim = abs(c.gate(u, v, 4) - u * v) <= en.Q(1, 4**5)
    certificate = en.prove(claim, on=en.box({u: (-1, 1), v: (-1, 1)})).certificate
    (theorem,) = certificate.data["theorems"]
    assert [[rule for rule, *_ in steps] for steps in theorem["proof"]["steps"]] == [["cells"]]
    return certificate


def gathered(paths):
    if not paths:
        rows = [row for found in scripts.run_apart(scripts.bundled()) for row, _ in found]
        return {name: own for name, own in by_file(rows).items() if own}
    named = [own for path in paths for own in (sorted(path.glob("*.cert")) if path.is_dir() else [path])]
    return {path.name: en.Certificate.load(path) for path in named}


def kind_of(certificate):
    statements = [theorem["statement"] for theorem in certificate.data["theorems"]]
    definitions = [own for statement in statements for own in statement.get("definitions", ())]
    nodes = {node[0] for definition in definitions for node in definition.get("nodes", ())}
    if nodes & ANALYSIS or "integrals" in checker.extensions_used(certificate.data):
        return ANALYTIC
    # Those whose conditions may exclude some sizes are held to the same target.
    is_general = scope.scope([certificate.statement]).startswith((scope.ALL_SIZES, scope.SOME_SIZES))
    return ALL_SIZES if is_general else OTHERS


def main(paths):
    try:
        lean = Lean.find()
    except ValueError as error:
        print(f"left out: everything; {error}")
        return 0
    certificates = gathered(paths)
    kinds = {name: kind_of(own) for name, own in certificates.items()} | {"gate-4.cert": GATE}
    certificates["gate-4.cert"] = gate()
    exports = export_all({name: own.data for name, own in certificates.items()}, LIMIT)
    with TemporaryDirectory() as folder:
        files = {name: Path(folder, name).with_suffix(".lean") for name in exports if exports[name].content}
        for name, path in files.items():
            path.write_bytes(exports[name].content)
        outcomes = {name: export.outcome for name, export in exports.items()}
        outcomes |= zip(files, run_all(lean, list(files.values()), LIMIT), strict=True)
    accepted = [name for name in outcomes if outcomes[name].verdict == "accepted"]
    seconds = {name: exports[name].outcome.seconds + outcomes[name].seconds for name in accepted}
    sizes = {name: len(exports[name].content) / 1000 for name in accepted}

    print(f"{lean}\n\n| Certificates | Accepted | Median s | Most s | Median kB | Most kB |\n{'|---' * 6}|")
    counts = Counter(kinds.values())
    for kind in KINDS:
        own = [name for name in accepted if kinds[name] == kind]
        figures = [
            f"{of(table[n] for n in own):,.0f}" if own else ""
            for table in (seconds, sizes)
            for of in (median, max)
        ]
        print(f"| {kind} | {len(own)} of {counts[kind]} | {' | '.join(figures)} |")

    print(f"\n| Certificate | Writing s | Lean s | kB |\n{'|---' * 4}|")
    slowest = sorted(accepted, key=seconds.get)[-5:]
    for name in accepted:
        if (
            name in slowest
            or any(part in name for part in ("-lemma-3-", "-lemma-4-", "-theorem-6-"))
            and kinds[name] == ALL_SIZES
        ):
            print(
                f"| {name} | {exports[name].outcome.seconds:.1f} | {outcomes[name].seconds:.1f} | {sizes[name]:,.0f} |"
            )

    missing = {
        name: (kinds[name], own.verdict, own.reason) for name, own in outcomes.items() if name not in seconds
    }
    print(f"\n| Not accepted | Kind | Verdict | Reason | Such as |\n{'|---' * 5}|")
    for why, count in Counter(missing.values()).most_common():
        print(f"| {count} | {' | '.join(why)} | {next(name for name in missing if missing[name] == why)} |")

    is_met = (
        all(seconds.get(name, LIMIT) < TARGET_SECONDS for name in kinds if kinds[name] == ALL_SIZES)
        and sum(kinds[name] == OTHERS for name in accepted) >= TARGET_SHARE * counts[OTHERS]
        and "gate-4.cert" in accepted
    )
    target = f"all sizes in under {TARGET_SECONDS} s each, {TARGET_SHARE:.0%} of the others, and the gate"
    print(f"\nThe target is {'met' if is_met else 'missed'}: {target}.")
    return int(any(own.verdict == "rejected" for own in outcomes.values()))


if __name__ == "__main__":
    sys.exit(main([Path(argument) for argument in sys.argv[1:]]))
