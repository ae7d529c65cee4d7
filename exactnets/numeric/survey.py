"""Where the mass of |f|^p could hide from uniform samples, and which densities reach it.

If |f|^p / density is at most W, then what N samples all miss is worth about W / N at most. So the survey looks for
witnesses, the points where that weight is greatest, and adds density until they are light. What stays heavy, and what
the bounds allow but the search could not settle, is the ceiling, which widens the interval.
"""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from exactnets.numeric.evaluation import TOLERANCE
from exactnets.numeric.floats import Array
from exactnets.numeric.funnels import Funnel
from exactnets.numeric.integrand import log_sum
from exactnets.numeric.patches import Patch, Points, fitted_patch
from exactnets.numeric.tape import EXP, LOG, POW, PRODUCT, RELU, SWITCHES, leverage, run
from exactnets.numeric.terrain import ROUGH, Goal, Terrain

STEEP = 16
"""A unit is searched if its usual spread could move f by more than STEEP / p times the norm."""
RARE = 0.02
HEAVY = 1 / 500
"""A witness is heavy if one sample there would add this share to the integral."""
WALKS, MOST_PATCHES, MOST_FUNNELS = 16, 8, 4
LEAST_WORK, HARD_WORK = 2e7, 2e10


class Lead(NamedTuple):
    goal: Goal
    reach: float = -math.inf
    """The log of what the bounds allow its unit to add to f."""
    is_switch: bool = False
    """The goal is to turn a unit to a side that is rare."""
    stands_out: bool = False
    """That side was never seen, and the unit is far steeper than all that were seen to switch."""
    is_blocked: bool = False
    """The goal is a kink that matters only where something else is rare."""


class Mixture:
    """The uniform density, the mean of some patches, and some funnels. Each takes its share of f at every point."""

    def __init__(self, terrain: Terrain, patches: Sequence[Patch]) -> None:
        self.terrain, self.patches = terrain, list(patches)
        self.funnels: list[Funnel] = []

    def log_density(self, floats: Array, points: Points | None = None) -> Array:
        parts = [
            patch.log_density(points or Points.of(floats)) - math.log(len(self.patches))
            for patch in self.patches
        ]
        parts += [funnel.log_density(floats) for funnel in self.funnels]
        return reduce(np.logaddexp, parts, np.zeros(len(floats)))


class Survey:
    """Adds to a mixture. Heights, weights and masses are logarithms, and masses are means over the box."""

    def __init__(self, mixture: Mixture, samples: int, random: np.random.Generator) -> None:
        self.mixture, self.terrain, self.samples, self.random = mixture, mixture.terrain, samples, random
        terrain = self.terrain
        self.pilot = terrain.uniform(
            min(1024, max(128, samples // 128), 32 + 2**25 // terrain.result), random
        )
        inside, p = terrain.holds(self.pilot), terrain.p
        self.sizes = np.full((3, len(self.pilot)), -np.inf)
        for terrain.tolerance in (ROUGH, TOLERANCE) if inside.any() else ():
            self.sizes[:, inside] = terrain.log_sizes(self.pilot[inside])
            if log_sum(self.sizes[2]) <= log_sum(self.sizes[0]) + 1e-4 * p:
                break
        self.mass = log_sum(self.sizes[1]) - math.log(len(self.pilot))
        rounding = np.abs(np.abs(terrain.values(self.pilot)) - np.exp(self.sizes[1] / p))[inside]
        self.noise = p * np.log(4 * rounding.max(initial=0))
        self.bound = np.inf if terrain.integrand.functions else p * np.log(np.abs(terrain.ends[-1]).max())

    def run(self) -> float:
        """Searches, and gives the ceiling."""
        ceiling = self._search()
        doubts = self.sizes[2, self.sizes[1] == -np.inf]
        self.terrain.encloses_zeros = self.terrain.is_whole and doubts.max(initial=-np.inf) > self.mass - 10
        return ceiling

    def _search(self) -> float:
        terrain = self.terrain
        if self.bound <= self._heavy() - 5:
            return float(self.bound)
        self.seen = run(terrain.tape, terrain.order, self.pilot, slice(None))
        self.spreads = np.nan_to_num(self.seen.std(axis=1))
        is_hard = not self.sizes[1].max() < self.mass + math.log(len(self.pilot) / 8)
        budget = max(LEAST_WORK, self.samples * len(terrain.tape.weights) / 16)
        spent, doubt = 0.0, -np.inf
        found: list[tuple[Array, Array]] = []
        is_explained = np.zeros(len(self.spreads), bool)
        for lead in (leads := self._leads(is_hard)):
            if lead.is_blocked and is_explained[lead.goal.node]:
                continue
            cost = self._cost(lead)
            if spent + cost > max(budget, HARD_WORK * (is_hard + 4 * lead.stands_out)):
                doubt = max(doubt, lead.reach) if is_hard or lead.stands_out else doubt
                continue
            spent += cost
            points, heights = self._witnesses(lead, 2)
            if self._excess(points, heights).max() > 0 or self._falls_short(lead, points):
                more = self._witnesses(lead, WALKS)
                points, heights = np.concatenate([points, more[0]]), np.concatenate([heights, more[1]])
                was_heavy = self._excess(points, heights) > 0
                self._cover(lead.goal, points, heights)
                is_hard |= bool(was_heavy.any())
                if (covered := was_heavy & (self._excess(points, heights) <= 0)).any():
                    values = run(terrain.tape, terrain.order, points[covered], slice(None))
                    is_explained |= np.abs(values).min(axis=1) < self.spreads / 64
                doubt = max(doubt, lead.reach) if self._falls_short(lead, points) else doubt
            found.append((points, heights))
            if (
                lead.is_switch
                and terrain.shortfalls(lead.goal, points).min() < -1e-9 * self.spreads[lead.goal.node]
            ):
                # The walk passed a kink, which may hold a ridge.
                leads.append(Lead(Goal(lead.goal.node, 0), lead.reach))
        weights = [(heights - self.mixture.log_density(x))[terrain.holds(x)] for x, heights in found]
        return float(np.concatenate([[min(self.bound, terrain.p * doubt)], *weights]).max())

    def _leads(self, is_wild: bool) -> list[Lead]:
        """The steep units and the result, most suspect first."""
        terrain, spreads = self.terrain, self.spreads
        tape, (low, high) = terrain.tape, terrain.ends.T
        units = np.flatnonzero(np.isin(tape.kinds, [*SWITCHES, EXP, LOG, POW]))
        edges, kinds = tape.starts[units], tape.kinds[units]
        nodes = tape.sources[edges]
        active = (self.seen[nodes] > 0).mean(axis=1)
        slopes, is_relu = terrain.slopes.copy(), kinds == RELU
        slopes[edges[is_relu]] = np.sqrt(active[is_relu])
        could = slopes.copy()
        could[edges[is_relu & (active == 0) & (high[nodes] > 0)]] = 1
        # A factor that was only ever rounding blocks the other one, as a dead unit does.
        for first in tape.starts[:-1][tape.kinds == PRODUCT]:
            pair = tape.sources[[first + 1, first]]
            sizes = np.abs(self.seen[pair]).max(axis=1)
            slopes[first : first + 2] = sizes * (sizes > 1e-12 * could[first : first + 2])
        live, levers = leverage(tape, slopes, terrain.result)[units], leverage(tape, could, terrain.result)
        steepness = levers[units] * np.maximum(terrain.slopes[edges], 1e-300) * spreads[nodes]
        least = STEEP / terrain.p * np.exp(self.mass / terrain.p)
        signs = np.select(
            [kinds == EXP, np.isin(kinds, [LOG, POW]), active < RARE, active > 1 - RARE], [1, -1, 1, -1]
        )
        switches = np.isin(kinds, SWITCHES)
        is_unseen, is_blocked = switches & np.isin(active, [0, 1]), (signs == 0) & (live == 0)
        stands_out = is_unseen & (
            steepness > 16 * (live * spreads[nodes])[switches & ~is_unseen].max(initial=0)
        )
        reaches = np.log(levers[units] * ~is_blocked * np.abs(np.where(signs > 0, high[nodes], low[nodes])))
        chosen = np.flatnonzero((steepness > least) & (~switches | ((low[nodes] < 0) & (high[nodes] > 0))))
        leads: dict[Goal, Lead] = {}
        for k in chosen[
            np.lexsort([key[chosen] for key in (-steepness, is_blocked, signs == 0, ~stands_out)])
        ]:
            goal = Goal(int(nodes[k]), int(signs[k]))
            leads.setdefault(
                goal, Lead(goal, reaches[k], switches[k] and signs[k] != 0, stands_out[k], is_blocked[k])
            )
        listed = list(leads.values())
        if is_wild or listed or (levers * spreads)[: len(terrain.box)].max() > least:
            # Units say better than the result where a feature is, so the first of them go before it.
            place = min(64, sum(not lead.is_blocked for lead in listed))
            listed[place:place] = [Lead(Goal(terrain.result, sign)) for sign in (1, -1)]
        return listed

    def _cost(self, lead: Lead) -> float:
        """About how many operations two walks take."""
        terrain = self.terrain
        nodes = terrain.order if lead.is_blocked else terrain.needs(lead.goal)
        is_crossing = not (lead.goal.sign or lead.is_blocked)
        edges, size = int(np.diff(terrain.tape.starts)[nodes].sum()) + 500, len(terrain.box)
        return 200 * edges if is_crossing else 20 * edges * (size + 32) + 5 * size**3

    def _witnesses(self, lead: Lead, count: int) -> tuple[Array, Array]:
        terrain, goal, values = self.terrain, lead.goal, self.seen[lead.goal.node]

        def climbed(goal: Goal) -> Array:
            best = self.pilot[np.argsort(terrain.shortfalls(goal, self.pilot))[: count // 2]]
            return terrain.climb(goal, np.concatenate([best, terrain.uniform(count // 2, self.random)]))

        def beyond(sign: int) -> Array:
            rows = np.flatnonzero(sign * values > 0)
            is_rare = len(rows) < RARE * len(values)
            return climbed(Goal(goal.node, sign)) if is_rare else self.pilot[self.random.choice(rows, count)]

        points = climbed(goal) if goal.sign else terrain.cross(goal, beyond(1), beyond(-1))
        if lead.is_blocked:
            terrain.pull(points)
        heights, inside = terrain.heights(points), terrain.holds(points)
        if inside.any():
            lower, _, upper = terrain.log_sizes(points[inside])
            # Rounding alone must not make a witness, unless it is far greater here than anywhere else.
            is_lost = (
                (upper > self.sizes[2].max() + 20 * terrain.p)
                & (lower == -np.inf)
                & (upper > -14 * terrain.p)
            )
            heights[inside] = np.where(is_lost, upper, lower)
        return points, heights

    def _falls_short(self, lead: Lead, points: Array) -> bool:
        """Whether a unit that stands out was brought to its kink by no walk, though the bounds allow it."""
        gap = self.terrain.shortfalls(lead.goal, points).min() if lead.stands_out else 0
        return bool(gap > 1e-13 * self.spreads[lead.goal.node])

    def _heavy(self) -> float:
        return float(self.mass + math.log(max(32, HEAVY * self.samples)))

    def _excess(self, points: Array, heights: Array) -> Array:
        excess: Array = heights - self.mixture.log_density(points) - self._heavy()
        return np.where(np.isnan(excess), -np.inf, excess)

    def _tall(self, points: Array) -> Array:
        """The heights that stand above the usual ones and above rounding."""
        if not len(points):
            return np.zeros(0)
        heights = self.terrain.heights(points)
        return np.where(
            self.terrain.holds(points) & (heights > max(self.mass + 2, self.noise)), heights, -np.inf
        )

    def _cover(self, goal: Goal, points: Array, heights: Array) -> None:
        """Patches, as long as each takes in several witnesses. One that does not suggests many more, so a funnel."""
        mixture, is_open, may_split = self.mixture, np.ones(len(points), bool), True

        def weigh(drawn: Array, log_density: Array) -> Array:
            return self._tall(drawn) - np.logaddexp(log_density, mixture.log_density(drawn))

        def attempt(kept: list[Any], density: Any, mass: float, least: int) -> bool:
            was_heavy, before, old_mass = (
                self._excess(points, heights) > 0,
                mixture.log_density(points),
                self.mass,
            )
            self.mass = np.logaddexp(self.mass, mass)
            kept.append(density)
            is_reached = (mixture.log_density(points) > before + 1) & (self._excess(points, heights) <= 0)
            if is_reached[worst] and (was_heavy & is_reached).sum() >= least:
                return True
            self.mass = old_mass
            kept.pop()
            return False

        for _ in range(MOST_PATCHES):
            excess = np.where(is_open, self._excess(points, heights), 0)
            if excess[worst := excess.argmax()] <= 0:
                return
            is_open &= (np.abs(points - points[worst]) > 1e-12 * self.terrain.widths).any(axis=1)
            fit = fitted_patch(self.terrain, points[worst], weigh, self.random)
            if fit and attempt(mixture.patches, *fit, 2):
                continue
            if may_split and len(mixture.funnels) < MOST_FUNNELS:
                funnel, may_split = Funnel(self.terrain, goal, heights.max(), self._tall, self.random), False
                # Every witness of a kink is at the funnel's very bottom, whether or not the crowd finds its like.
                is_true = funnel.highest > (-np.inf if goal.sign else heights.max() - 2 - self.terrain.p)
                if is_true and attempt(mixture.funnels, funnel, funnel.mass, 1):
                    continue
            if not fit or not attempt(mixture.patches, *fit, 1):
                return
