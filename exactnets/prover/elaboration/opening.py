"""Steps that were written for whole nets, once those are written out.

Putting a polynomial in place of an atom keeps every sum of facts right. Only steps that name an atom can break.
"""

from typing import Any

from exactnets.checker.logic import Context, Formula, Refutation, join, subtract
from exactnets.checker.tensors import Affine, Filters, Relu
from exactnets.prover.algebra import atoms_of
from exactnets.prover.elaboration.limits import MAX_RELUS, MAX_WEIGHTS, MAX_WORK, Meter, Stuck
from exactnets.prover.elaboration.rewriting import Replacement, Rewrite, kept
from exactnets.prover.elaboration.walking import by_walking
from exactnets.prover.steps import Proof, either, node


def require_small(theorem: Any, lemmas: list[Any], context: Context) -> None:
    for source in (theorem["statement"], theorem["proof"], *lemmas):
        for net in (context.net(own) for own in source["definitions"] if "blocks" in own):
            if net.digest not in theorem["proof"]["whole"]:
                continue
            blocks, sizes = net.opened.blocks, net.opened.sizes
            if sum(sizes[block.source] for block in blocks if isinstance(block, Relu)) > MAX_RELUS:
                raise Stuck(f"a net that is kept whole is past the limit of {MAX_RELUS:,} ReLUs")
            matrices = [matrix for block in blocks if isinstance(block, Affine) for _, matrix in block.terms]
            if sum(map(_weights, matrices)) > MAX_WEIGHTS:
                raise Stuck(f"a net that is kept whole is past the limit of {MAX_WEIGHTS:,} weights")


def _weights(matrix: Any) -> int:
    if isinstance(matrix, Filters):
        return _weights(matrix.kernel) * matrix.windows.count
    return int((matrix.in_numpy()[0] != 0).sum())


def repairs(theorem: Any) -> dict[str, Rewrite]:
    """The rewrites for the steps of this theorem that name atoms."""

    def node_of(refutation: Refutation, term: int) -> Any:
        nodes = theorem["proof"]["terms"][refutation.induction is not None]
        return nodes[term - len(refutation.inputs)] if term >= len(refutation.inputs) else ["input"]

    def output(refutation: Refutation, term: int) -> Any:
        """The call of a net, if the term is one of its outputs."""
        match node_of(refutation, term):
            case ["output", of, _] if (call := node_of(refutation, of))[0] == "call":
                return call if "blocks" in refutation.evaluator.definitions[call[1]] else None
        return None

    def equal(refutation: Refutation, first: int, second: int) -> Replacement | None:
        if not ((a := output(refutation, first)) and (b := output(refutation, second))):
            return None
        branches = refutation.congruence(a[1], [], a[2], b[2])
        return Replacement(
            branches, lambda proofs: kept(["congruence", a[1], [], a[2], b[2]], branches, proofs)
        )

    def unfold(refutation: Refutation, term: int) -> Replacement | None:
        match node_of(refutation, term):
            case ["relu", argument]:
                return _unfolded(refutation, term, argument)
        return Replacement([[]], lambda proofs: proofs[0]) if output(refutation, term) else None

    return {"equal": equal, "unfold": unfold}


def _unfolded(refutation: Refutation, term: int, argument: int) -> Replacement | None:
    """relu(z) may now be z, or a multiple of another ReLU. What `unfold` gave is then proved from that one."""
    atoms, value, z = refutation.atoms, refutation.term(term), refutation.term(argument)
    newest = max(atoms_of([value, z]), default=None)
    if newest is not None and value == atoms.poly(newest) and atoms.arguments[newest] == z:
        return None
    excess = subtract(value, z)
    choice = join("or", [Formula("==", excess), Formula("==", value)])
    meaning = [Formula(">=", value), Formula(">=", excess), choice]
    opened = [newest] if newest is not None and atoms.kinds[newest] == "relu" else []
    axes = sorted(atoms_of([value, z, *(atoms.arguments[atom] for atom in opened)]).difference(opened))
    denials = [fact.negated().conjuncts() for fact in meaning]
    refuted = [by_walking(atoms, denial, axes, [], Meter(refutation.tick, MAX_WORK)) for denial in denials]

    def build(proofs: list[Proof]) -> Proof:
        (proof,) = proofs
        for fact, denial, own in zip(meaning, denials, refuted, strict=True):
            proof = node(either(fact), [(denial, own), ([fact], proof)]) if fact in proof.used else proof
        return proof

    return Replacement([meaning], build)
