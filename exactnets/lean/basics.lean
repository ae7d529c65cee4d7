set_option autoImplicit false
/-- Any linearly ordered field, such as the rationals or the reals. -/
class OrderedField (K : Type) extends Lean.Grind.Field K, LE K, LT K, Std.IsLinearOrder K,
    Std.LawfulOrderLT K, Lean.Grind.OrderedRing K where
  [decidable : DecidableLE K]
attribute [instance_reducible, instance] OrderedField.decidable
attribute [local instance] Lean.Grind.Semiring.natCast Lean.Grind.Ring.intCast
variable {K : Type} [OrderedField K]

def relu (x : K) : K := if x ≤ 0 then 0 else x

def abs (x : K) : K := relu x + relu (-x)

def max (x y : K) : K := x + relu (y - x)

def min (x y : K) : K := x - relu (x - y)

/-- The reciprocal of a positive number, and otherwise 0. -/
def inv (x : K) : K := if x ≤ 0 then 0 else x⁻¹

def HasFloor (x : K) : Prop := ∃ i : Int, i ≤ x ∧ x < i + 1

/-- No element is infinite, as in the rationals and the reals. -/
def Archimedean (K : Type) [OrderedField K] : Prop := ∀ x : K, HasFloor x

/-- The largest whole number that is at most x, or 0 if x is infinite. -/
def floor (x : K) : Int := open Classical in if h : HasFloor x then h.choose else 0

/-- x as a number of steps: its floor, or 0 if that is negative. -/
def nat (x : K) : Nat := (floor x).toNat

/-- The state after the steps 0, ..., n - 1. -/
def loop {State : Type} (n : Nat) (start : State) (step : State → Nat → State) : State :=
  match n with
  | 0 => start
  | n + 1 => step (loop n start step) n

def sum (n : Nat) (term : Nat → K) : K := loop n 0 fun total j => total + term j
local notation:67 "∑ " j:max " < " n:51 ", " term:67 => sum n fun j => term

def prod (n : Nat) (factor : Nat → K) : K := loop n 1 fun total j => total * factor j
local notation:67 "∏ " j:max " < " n:51 ", " factor:67 => prod n fun j => factor

/-- The balanced tree of n items. Here n / 2 is rounded down. -/
def tree (n : Nat) (pair : K → K → K) (item : Nat → K) : K :=
  if n = 0 then 0 else if n = 1 then item 0
  else pair (tree (n / 2) pair item) (tree (n - n / 2) pair fun j => item (j + n / 2))

/-- The function that is item j of the list at a whole j, 0 at other whole numbers, and linear between. -/
def listed (items : List K) (x : K) : K :=
  items.foldr (fun item rest x => item * (relu (x + 1) - 2 * relu x + relu (x - 1)) + rest (x - 1))
    (fun _ => 0) x
