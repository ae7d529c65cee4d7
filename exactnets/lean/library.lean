open Lean in
/-- A wide variable is a constant until it is bound, as `abstract` skips what has no variable. -/
def opened (field : Array Expr) : Expr → Expr := Expr.replace fun
  | .const name@(.num _ k) _ => some (field[k]?.getD (.fvar ⟨name⟩))
  | _ => none
open Lean in
/-- A row is a name with its levels, a numeral, or how to join earlier parts, which it counts backwards. -/
def part (env : Environment) (field : Array Expr) (parts : Array Expr) (row : Array Json) : Expr :=
  let nat (k : Nat) := match row[k]! with | .num n => n.mantissa.toNat | _ => 0
  let back (k : Nat) := parts[parts.size - nat k]!
  let all := fun (_ : Unit) => (Array.range (row.size - 1)).map fun k => back (k + 1)
  match row[0]! with
  | .num _ => (row.size - 1).fold (fun k _ head => .app head (back (k + 1))) (back 0)
  | .str "n" => mkRawNatLit (nat 1)
  | .str "v" => .fvar ⟨.num `v parts.size⟩
  | .str "w" => .const (.num `w parts.size) []
  | .str "r" => .forallE `x (back 1) (back 2) .default
  | .str "f" | .str "p" =>
    -- Each variable comes with its type, and with its value or else itself.
    let own := all ()
    let is_wide := (own.size / 3).any fun k _ => own[3 * k]!.isConst
    let own := if is_wide then (opened field (mkAppN default own)).getAppArgs else own
    let bound := (Array.range (own.size / 3)).map (own[3 * ·]!)
    bound.size.foldRev (init := own.back!.abstract bound) fun k _ body =>
      let type := own[3 * k + 1]!.abstractRange k bound
      if own[3 * k + 2]! != bound[k]! then .letE `x type (own[3 * k + 2]!.abstractRange k bound) body false
      else if row[0]! == "f" then .lam `x type body .default else .forallE `x type body .default
  | .str name =>
    let name := ([`ExactNets.Proof, `ExactNets].map (· ++ name.toName)).find? env.contains |>.getD name.toName
    let head := mkConst name ((List.range (row.size - 1)).map fun k => .ofNat (nat (k + 1)))
    match (env.find? name).map ConstantInfo.type with
    | some (Expr.forallE `K _ (.forallE _ _ _ .instImplicit) _) => mkApp2 head parts[0]! (.const (.num `w 1) [])
    | some (Expr.forallE `K ..) => .app head parts[0]!
    | _ => head
  | _ => default
open Lean in
/-- Builds a term from a table of its parts. Lean's kernel then checks it like any other. -/
elab "replay " table:str : tactic => Elab.Tactic.liftMetaFinishingTactic fun goal => do
  let (env, field) := (← getEnv, (← getLCtx).getFVars.extract 1)
  let rows ← ofExcept (Json.parse table.getString >>= Json.getArr?)
  let add (parts : Array Expr) (row : Json) := parts.push (part env field parts (row.getArr?.toOption.getD #[]))
  goal.assign (opened field (rows.foldl add #[.const (.num `w 0) [], .sort 0]).back!)
open Lean.Grind

abbrev num (n : Nat) : K := OfNat.ofNat n

abbrev add (a b : K) : K := a + b

abbrev sub (a b : K) : K := a - b

abbrev mul (a b : K) : K := a * b

abbrev neg (a : K) : K := -a

abbrev div (a : K) (n : Nat) : K := a / OfNat.ofNat n

abbrev pow (a : K) (n : Nat) : K := a ^ n

abbrev cast (n : Nat) : K := n

abbrev icast (i : Int) : K := i

abbrev flo (a : K) : K := floor a

abbrev le (a b : K) : Prop := a ≤ b

abbrev lt (a b : K) : Prop := a < b

abbrev Every (n : Nat) (P : Nat → Prop) : Prop := ∀ j < n, P j

theorem either (a b goal : Prop) (f : a → goal) (g : b → goal) (h : a ∨ b) : goal := h.elim f g

theorem both_sides (f : K → K → K) (a b c d : K) (h : a = b) (g : c = d) : f a c = f b d := congr (congrArg f h) g

theorem cast_num (n : Nat) : cast n = (num n : K) := (Semiring.ofNat_eq_natCast n).symm

theorem num_pos (n : Nat) (h : Nat.ble 1 n = true) : 0 < (num n : K) :=
  cast_num (K := K) n ▸ OrderedRing.pos_natCast_of_pos n (Nat.le_of_ble_eq_true h)

/-- Arithmetic as data. A product holds a common denominator of its first factor. -/
inductive Term
  | var (i : Nat) | num (n : Nat) | neg (a : Term) | div (a : Term) (n : Nat)
  | add (a b : Term) | sub (a b : Term) | mul (a b : Term) (n : Nat)

abbrev denote (atoms : Lean.RArray K) (t : Term) : K :=
  Term.rec (fun i => atoms.get i) (fun n => num n) (fun _ a => neg a) (fun _ n a => div a n)
    (fun _ _ a b => add a b) (fun _ _ a b => sub a b) (fun _ _ _ a b => mul a b) t

def product (p q : CommRing.Poly) : CommRing.Poly :=
  CommRing.Poly.rec (fun k => q.mulConst_k k) (fun k m _ rest => (q.mulMon_k k m).combine_k rest) p
theorem product_eq (atoms : Lean.RArray K) (p q : CommRing.Poly) :
    (product p q).denote atoms = p.denote atoms * q.denote atoms := by
  induction p with
  | num k => exact (congrArg _ (CommRing.Poly.mulConst_k_eq_mulConst k q)).trans (CommRing.Poly.denote_mulConst ..)
  | add k m p ih =>
    show ((q.mulMon_k k m).combine_k (product p q)).denote atoms = (k • m.denote atoms + p.denote atoms) * _
    rw [CommRing.Poly.combine_k_eq_combine, CommRing.Poly.denote_combine, CommRing.Poly.mulMon_k_eq_mulMon,
      CommRing.Poly.denote_mulMon, ih, Ring.zsmul_eq_intCast_mul, Semiring.right_distrib]

/-- d times the term, with whole coefficients, provided that `divides` holds. -/
def scaled (t : Term) : Nat → CommRing.Poly :=
  Term.rec (fun i d => .add (.ofNat d) (.mult ⟨i, 1⟩ .unit) (.num 0)) (fun n d => .num (.ofNat (Nat.mul d n)))
    (fun _ a d => (a d).mulConst_k (.negSucc 0)) (fun _ n a d => a (Nat.div d n)) (fun _ _ a b d => (a d).combine_k (b d))
    (fun _ _ a b d => (a d).combine_k ((b d).mulConst_k (.negSucc 0)))
    (fun _ _ n a b d => product (a n) (b (Nat.div d n))) t
def splits (d n : Nat) : Bool := (Nat.ble 1 n).and' (Nat.beq (Nat.mul n (Nat.div d n)) d)
def divides (t : Term) : Nat → Bool :=
  Term.rec (fun _ _ => true) (fun _ _ => true) (fun _ a => a) (fun _ n a d => (splits d n).and' (a (Nat.div d n)))
    (fun _ _ a b d => (a d).and' (b d)) (fun _ _ a b d => (a d).and' (b d))
    (fun _ _ n a b d => (splits d n).and' ((a n).and' (b (Nat.div d n)))) t

theorem scaled_eq (atoms : Lean.RArray K) (t : Term) (d : Nat) (h : divides t d = true) :
    (scaled t d).denote atoms = num d * denote atoms t := by
  have whole (n : Nat) : ((Int.ofNat n : Int) : K) = num n := Ring.intCast_ofNat n
  have plus (p q : CommRing.Poly) : (p.combine_k q).denote atoms = p.denote atoms + q.denote atoms := by
    rw [CommRing.Poly.combine_k_eq_combine, CommRing.Poly.denote_combine]
  have minus (p : CommRing.Poly) : (p.mulConst_k (.negSucc 0)).denote atoms = -p.denote atoms := by
    rw [CommRing.Poly.mulConst_k_eq_mulConst, CommRing.Poly.denote_mulConst]
    exact (congrArg (· * _) Ring.intCast_neg_one).trans ((Ring.neg_mul ..).trans (congrArg _ (Semiring.one_mul _)))
  have times (m n : Nat) : (num (Nat.mul m n) : K) = num m * num n := Semiring.ofNat_mul m n
  have both {a b : Bool} (h : a.and' b = true) : a = true ∧ b = true := by simpa using h
  have parts {d n : Nat} (h : splits d n = true) : (num d : K) = num n * num (Nat.div d n) := by
    rw [← times, Nat.eq_of_beq_eq_true (both h).2]
  induction t generalizing d with
  | var i =>
    show Int.ofNat d • (atoms.get i * 1) + ((0 : Int) : K) = num d * atoms.get i
    rw [Ring.zsmul_eq_intCast_mul, whole, Ring.intCast_zero, Semiring.add_zero, Semiring.mul_one]
  | num n => exact (whole _).trans (times d n)
  | neg a ih => exact (minus _).trans ((congrArg (-·) (ih d h)).trans (Ring.mul_neg ..).symm)
  | add a b ia ib =>
    refine (plus ..).trans ?_
    exact (congr (congrArg (· + ·) (ia d (both h).1)) (ib d (both h).2)).trans (Semiring.left_distrib ..).symm
  | sub a b ia ib =>
    have : ∀ d a b : K, d * a + -(d * b) = d * (a - b) := by grind only
    refine (plus ..).trans ((congrArg _ (minus _)).trans ?_)
    exact (congr (congrArg (· + -·) (ia d (both h).1)) (ib d (both h).2)).trans (this ..)
  | div a n ih =>
    have : ∀ n e a : K, 0 < n → e * a = n * e * (a / n) := by grind only
    exact parts (both h).1 ▸ (ih _ (both h).2).trans (this _ _ _ (num_pos n (both (both h).1).1))
  | mul a b n ia ib =>
    have : ∀ n e a b : K, n * a * (e * b) = n * e * (a * b) := by grind only
    have own := both (both h).2
    refine (product_eq ..).trans ?_
    exact parts (both h).1 ▸ (congr (congrArg (· * ·) (ia _ own.1)) (ib _ own.2)).trans (this ..)

theorem cancel (d a b : K) (h : d ≠ 0) (same : d * a = d * b) : a = b := by
  have := Field.mul_inv_cancel h
  grind only

def agree (a b : Term) (d : Nat) : Bool :=
  ((Nat.ble 1 d).and' ((divides a d).and' (divides b d))).and' ((scaled a d).beq' (scaled b d))
theorem ring (atoms : Lean.RArray K) (a b : Term) (d : Nat) (h : agree a b d = true) :
    denote atoms a = denote atoms b := by
  simp only [agree, Bool.and'_eq_and, Bool.and_eq_true, CommRing.Poly.beq'_eq] at h
  have same := congrArg (CommRing.Poly.denote atoms) h.2
  rw [scaled_eq _ _ _ h.1.2.1, scaled_eq _ _ _ h.1.2.2] at same
  exact cancel _ _ _ (Preorder.ne_of_gt (num_pos d h.1.1)) same

inductive Word | eq | ge | gt | ne | any
def holds (w : Word) (a : K) : Prop := Word.rec (a = 0) (0 ≤ a) (0 < a) (a ≠ 0) True w

def times : Word → Word → Word
  | .eq, _ | _, .eq => .eq | .gt, .gt => .gt | .ge, .ge | .ge, .gt | .gt, .ge => .ge | _, _ => .any
theorem holds_mul (v w : Word) (a b : K) (ha : holds v a) (hb : holds w b) : holds (times v w) (a * b) := by
  have weak := @Preorder.le_of_lt K _ _ _
  cases v <;> cases w <;> first
    | trivial | exact OrderedRing.mul_pos ha hb | exact OrderedRing.mul_nonneg ha hb
    | exact OrderedRing.mul_nonneg (weak ha) hb | exact OrderedRing.mul_nonneg ha (weak hb)
    | exact (congrArg (· * b) ha).trans (Semiring.zero_mul b) | exact (congrArg (a * ·) hb).trans (Semiring.mul_zero a)

def plus : Word → Word → Word
  | .any, _ | _, .any | .ne, _ | _, .ne => .any | .gt, _ | _, .gt => .gt | .eq, .eq => .eq | _, _ => .ge
theorem holds_add (v w : Word) (a b : K) (ha : holds v a) (hb : holds w b) : holds (plus v w) (a + b) := by
  cases v <;> cases w <;> simp only [holds, plus] at * <;> grind only

theorem holds_square (a : K) : holds .ge (a * a) := Semiring.pow_two a ▸ OrderedRing.sq_nonneg

theorem holds_div (a : K) (n : Nat) (h : Nat.ble 1 n = true) (ha : holds .gt a) : holds .gt (div a n) := by
  have := OrderedRing.mul_pos ha (Field.IsOrdered.inv_pos_iff.mpr (num_pos (K := K) n h))
  rwa [← Field.div_eq_mul_inv] at this

theorem gt_ge (a : K) (h : holds .gt a) : holds .ge a := Preorder.le_of_lt h

theorem eq_ge (a : K) (h : holds .eq a) : holds .ge a := by simp only [holds] at *; grind only

theorem gt_ne (a : K) (h : holds .gt a) : holds .ne a := by simp only [holds] at *; grind only

theorem lt_ne (a : K) (h : holds .gt (-a)) : holds .ne a := by simp only [holds] at *; grind only

theorem ne_cases (a : K) (h : holds .ne a) : holds .gt a ∨ holds .gt (-a) := by simp only [holds] at *; grind only

theorem le_holds (a b : K) : (a ≤ b) = holds .ge (b - a) := by simp only [holds]; grind only

theorem lt_holds (a b : K) : (a < b) = holds .gt (b - a) := by simp only [holds]; grind only

theorem eq_holds (a b : K) : (a = b) = holds .eq (b - a) := by simp only [holds]; grind only

theorem not_ge (a : K) : (¬holds .ge a) = holds .gt (-a) := by simp only [holds]; grind only

theorem not_gt (a : K) : (¬holds .gt a) = holds .ge (-a) := by simp only [holds]; grind only

theorem not_ge_neg (a : K) : (¬holds .ge (-a)) = holds .gt a := by rw [not_ge, AddCommGroup.neg_neg]

theorem not_gt_neg (a : K) : (¬holds .gt (-a)) = holds .ge a := by rw [not_gt, AddCommGroup.neg_neg]

theorem not_eq (a : K) : (¬holds .eq a) = holds .ne a := rfl

theorem not_ne (a : K) : (¬holds .ne a) = holds .eq a := propext Classical.not_not

theorem not_And (P Q : Prop) : (¬(P ∧ Q)) = (¬P ∨ ¬Q) := propext Classical.not_and_iff_not_or_not

theorem not_Or (P Q : Prop) : (¬(P ∨ Q)) = (¬P ∧ ¬Q) := propext not_or

theorem imp_Or (P Q : Prop) : (P → Q) = (¬P ∨ Q) := open Classical in propext Decidable.imp_iff_not_or

theorem or_not (P Q : Prop) (h : Q → P) : P ∨ ¬Q := (Classical.em Q).imp_left h

theorem ext (A B : Type) (f g : A → B) (h : ∀ a, f a = g a) : f = g := funext h

theorem ext2 (A B C : Type) (f g : A → B → C) (h : ∀ a b, f a b = g a b) : f = g := funext fun a => funext (h a)

theorem both_ways (P Q : Prop) (f : P → Q) (g : Q → P) : P = Q := propext ⟨f, g⟩

theorem relu_of_ge (a : K) (h : holds .ge a) : relu a = a := by simp only [holds, relu] at *; grind only

theorem relu_of_le (a : K) (h : holds .ge (-a)) : relu a = 0 := by simp only [holds, relu] at *; grind only

theorem relu_ge (a : K) : holds .ge (relu a) := by simp only [holds, relu]; grind only

theorem relu_above (a : K) : holds .ge (relu a - a) := by simp only [holds, relu]; grind only

theorem relu_cases (a : K) : holds .eq (relu a - a) ∨ holds .eq (relu a) := by simp only [holds, relu]; grind only

theorem relu_scaled (c a : K) (h : holds .gt c) : relu (c * a) = c * relu a := by
  have := OrderedRing.mul_pos (b := a) h
  have := OrderedRing.mul_nonneg (b := -a) (Preorder.le_of_lt h)
  simp only [relu]; grind only

theorem relu_flipped (c a : K) (h : holds .gt c) : relu (c * -a) = c * (relu a - a) := by
  rw [relu_scaled c _ h]; simp only [relu]; grind only

theorem inv_cases (a : K) :
    holds .gt a ∧ holds .gt (inv a) ∧ holds .eq (inv a * a - 1) ∨ holds .ge (-a) ∧ holds .eq (inv a) := by
  have := Field.IsOrdered.inv_pos_iff (a := a)
  simp only [holds, inv]; grind only

theorem inv_of_le (a : K) (h : holds .ge (-a)) : inv a = 0 := by simp only [holds, inv] at *; grind only

theorem inv_of_gt (a b : K) (h : holds .gt a) (one : a * b = 1) : inv a = b := by simp only [holds, inv] at *; grind only

theorem inv_scaled (c e a : K) (h : holds .gt c) (one : c * e = 1) : inv (c * a) = e * inv a := by
  have := OrderedRing.mul_pos (b := a) h
  have := OrderedRing.mul_nonneg (b := -a) (Preorder.le_of_lt h)
  simp only [inv]; split <;> split <;> grind only

def Whole (a : K) : Prop := ∃ i : Int, a = i

theorem whole_icast (i : Int) : Whole (i : K) := ⟨i, rfl⟩

theorem whole_cast (n : Nat) : Whole (n : K) := ⟨n, (Ring.intCast_natCast n).symm⟩

theorem whole_num (n : Nat) : Whole (num n : K) := cast_num (K := K) n ▸ whole_cast n

theorem whole_add (a b : K) : Whole a → Whole b → Whole (a + b)
  | ⟨i, hi⟩, ⟨j, hj⟩ => ⟨i + j, by rw [hi, hj, Ring.intCast_add]⟩

theorem whole_mul (a b : K) : Whole a → Whole b → Whole (a * b)
  | ⟨i, hi⟩, ⟨j, hj⟩ => ⟨i * j, by rw [hi, hj, Ring.intCast_mul]⟩

theorem whole_neg (a : K) : Whole a → Whole (-a)
  | ⟨i, hi⟩ => ⟨-i, by rw [hi, Ring.intCast_neg]⟩

theorem whole_relu (a : K) (h : Whole a) : Whole (relu a) := by
  unfold relu; split; exact whole_num 0; exact h

theorem cast_ge (n : Nat) : holds .ge (n : K) := OrderedRing.natCast_nonneg

theorem icast_le (i j : Int) : (i : K) ≤ j ↔ i ≤ j :=
  ⟨OrderedRing.le_of_intCast_le_intCast i j, fun h => OrderedAdd.sub_nonneg_iff.mp <|
    Ring.intCast_sub (α := K) j i ▸ OrderedRing.nonneg_intCast_of_nonneg _ (Int.sub_nonneg_of_le h)⟩

theorem whole_gap (a : K) : Whole a → holds .ge (-a) ∨ holds .ge (a - 1)
  | ⟨i, hi⟩ => by
    have zero := icast_le (K := K) i 0
    have one := icast_le (K := K) 1 i
    rw [Ring.intCast_zero] at zero; rw [Ring.intCast_one] at one
    simp only [holds]; grind only

theorem length_cases (n : Nat) : holds .eq (n : K) ∨ holds .ge ((n : K) - 1) := by
  have := whole_gap _ (whole_cast (K := K) n)
  have := cast_ge (K := K) n
  simp only [holds] at *; grind only

theorem floor_bounds (a : K) (h : HasFloor a) : holds .ge (a - floor a) ∧ holds .gt (1 - (a - floor a)) := by
  have := h.choose_spec
  simp only [holds, floor, dif_pos h]; grind only

theorem floor_eq (a w : K) (whole : Whole w) (low : holds .ge (a - w)) (high : holds .gt (1 - (a - w))) :
    (floor a : K) = w := by
  have ⟨i, hi⟩ := whole
  have := floor_bounds a ⟨i, by simp only [holds] at *; grind only⟩
  have := whole_gap _ (whole_add _ _ (whole_icast (floor a)) (whole_neg _ whole))
  have := whole_gap _ (whole_add _ _ whole (whole_neg _ (whole_icast (floor a))))
  simp only [holds] at *; grind only

theorem floor_whole (a : K) (h : Whole a) : (floor a : K) = a :=
  floor_eq a a h (by simp only [holds]; grind only) (by simp only [holds]; grind only)

theorem floor_ge (a : K) (h : holds .ge a) : holds .ge (floor a : K) := by
  by_cases has : HasFloor a
  · have := floor_bounds a has
    have := whole_gap _ (whole_neg _ (whole_icast (K := K) (floor a)))
    simp only [holds] at *; grind only
  · simp only [holds, floor, dif_neg has, Ring.intCast_zero]; grind only

theorem has_floor (a : K) (n : Nat) (h : Nat.ble 1 n = true) : Whole a → HasFloor (div a n)
  | ⟨i, hi⟩ => by
    have pos : (0 : Int) < n := Int.ofNat_lt.mpr (Nat.le_of_ble_eq_true h)
    have low := (icast_le (K := K) ..).mpr (Int.ediv_mul_le i (Int.ne_of_gt pos))
    have high := Std.not_le.mp (mt (icast_le (K := K) ..).mp (Int.not_le.mpr (Int.lt_ediv_add_one_mul_self i pos)))
    simp only [Ring.intCast_mul, Ring.intCast_add, Ring.intCast_one, Ring.intCast_natCast, cast_num, ← hi] at low high
    have pos := num_pos (K := K) n h
    refine ⟨i / n, ?_⟩
    unfold div; rw [Field.div_eq_mul_inv]
    exact ⟨(Field.IsOrdered.le_mul_inv_iff_mul_le _ _ pos).mpr low, (Field.IsOrdered.mul_inv_lt_iff_lt_mul _ _ pos).mpr high⟩

theorem cast_nat (a : K) : (nat a : K) = relu (floor a : K) := by
  have := icast_le (K := K) (floor a) 0
  rw [Ring.intCast_zero] at this
  rw [nat, ← Ring.intCast_natCast, relu]
  split
  · rw [show ((floor a).toNat : Int) = 0 by grind only, Ring.intCast_zero]
  · rw [show ((floor a).toNat : Int) = floor a by grind only]

theorem cast_add (m n : Nat) : (cast (Nat.add m n) : K) = m + num n := cast_num (K := K) n ▸ Semiring.natCast_add m n

theorem cast_le (m n : Nat) : (m : K) ≤ n ↔ m ≤ n := by
  rw [← Ring.intCast_natCast, ← Ring.intCast_natCast n, icast_le, Int.ofNat_le]

theorem cast_inj (m n : Nat) (h : (m : K) = n) : m = n := by
  have := cast_le (K := K) m n
  have := cast_le (K := K) n m
  grind only

theorem nat_of (a : K) (whole : Whole a) (h : 0 ≤ a) : (nat a : K) = a := by
  rw [cast_nat, floor_whole a whole, relu_of_ge a h]

theorem nat_cast (n : Nat) : nat (n : K) = n := cast_inj _ _ (nat_of _ (whole_cast (K := K) n) (cast_ge n))

theorem nat_none (a : K) (whole : Whole a) (h : holds .ge (-a)) : nat a = 0 :=
  cast_inj (K := K) _ _ (by rw [cast_nat, floor_whole a whole, relu_of_le a h, Semiring.natCast_zero])

theorem nat_more (a : K) (whole : Whole a) (h : holds .ge (a - 1)) :
    nat a = nat (a - 1) + 1 ∧ (nat (a - 1) : K) = a - 1 := by
  have less := nat_of (a - 1) (Ring.sub_eq_add_neg a 1 ▸ whole_add _ _ whole (whole_neg _ (whole_num 1))) h
  have := nat_of a whole (by simp only [holds] at h; grind only)
  exact ⟨cast_inj (K := K) _ _ (by rw [Semiring.natCast_succ]; grind only), less⟩

theorem loop_none (S : Type) (start : S) (step : S → Nat → S) : loop 0 start step = start := rfl

theorem loop_next (S : Type) (m i j : Nat) (start : S) (step : S → Nat → S) (h : Nat.beq j (Nat.succ i) = true) :
    loop (Nat.add m j) start step = step (loop (Nat.add m i) start step) (Nat.add m i) := by
  rw [Nat.eq_of_beq_eq_true h]; rfl

theorem loop_keeps (S : Type) (P : S → Prop) (n : Nat) (start : S) (step : S → Nat → S) (first : P start)
    (next : ∀ s j, P s → P (step s j)) : P (loop n start step) :=
  Nat.rec first (fun n ih => next _ n ih) n

theorem loop_cases (S : Type) (R : S → S → Prop) (same : ∀ s, R s s) (c : K) (whole : Whole c) (start : S)
    (step : S → K → S) :
    holds .ge (-c) ∧ R start (loop (nat c) start fun s j => step s j) ∨ holds .ge (c - 1) ∧
      R (step (loop (nat (c - 1)) start fun s j => step s j) (c - 1)) (loop (nat c) start fun s j => step s j) :=
  (whole_gap c whole).imp (fun h => ⟨h, nat_none c whole h ▸ same _⟩) fun h =>
    ⟨h, by rw [(nat_more c whole h).1, loop, (nat_more c whole h).2]; exact same _⟩

theorem pow_loop (a : K) (n : Nat) : a ^ n = loop n 1 fun s _ => s * a :=
  Nat.rec (Semiring.pow_zero a) (fun n ih => (Semiring.pow_succ a n).trans (congrArg (· * a) ih)) n

theorem tree_none (pair : K → K → K) (item : Nat → K) : tree 0 pair item = 0 := by rw [tree]; rfl

theorem tree_one (pair : K → K → K) (item : Nat → K) : tree 1 pair item = item 0 := by rw [tree]; rfl

theorem tree_more (n a b : Nat) (pair : K → K → K) (item : Nat → K)
    (h : (Nat.ble 2 n && Nat.beq a (n / 2) && Nat.beq b (n - n / 2)) = true) :
    tree n pair item = pair (tree a pair item) (tree b pair fun j => item (Nat.add j a)) := by
  simp only [Bool.and_eq_true, Nat.ble_eq, Nat.beq_eq] at h
  rw [tree, if_neg (by omega), if_neg (by omega), h.2, h.1.2]; rfl

theorem tree_cases (c : K) (whole : Whole c) (pair : K → K → K) (item : K → K) :
    let h : K := floor (div c 2)
    let top := tree (nat c) pair fun j => item j
    holds .ge (-c) ∧ 0 = top ∨ holds .eq (c - 1) ∧ item 0 = top ∨ holds .ge (c - 2) ∧
      pair (tree (nat h) pair fun j => item j) (tree (nat (c - h)) pair fun j => item (j + h)) = top := by
  intro h top
  refine (whole_gap c whole).imp (fun low => ⟨low, by simp only [top, nat_none c whole low, tree_none]⟩) fun high => ?_
  obtain ⟨n, rfl⟩ : ∃ n : Nat, c = n := ⟨nat c, (nat_of c whole (by simp only [holds] at high; grind only)).symm⟩
  have two := cast_le (K := K) 2 n
  have one := cast_le (K := K) 1 n
  rw [show ((2 : Nat) : K) = 2 from cast_num 2] at two
  rw [Semiring.natCast_one] at one
  simp only [top, nat_cast]
  by_cases small : n = 1
  · exact .inl ⟨by simp only [small, holds, Semiring.natCast_one]; grind only, by rw [small, tree_one, Semiring.natCast_zero]⟩
  have large : 2 ≤ n := by simp only [holds] at high; grind only
  have parts := congrArg (cast (K := K)) (Nat.div_add_mod n 2)
  have odd := (cast_le (K := K) (n % 2) 1).mpr (by omega)
  have even := cast_ge (K := K) (n % 2)
  simp only [cast, Semiring.natCast_add, Semiring.natCast_mul, Semiring.natCast_one, holds] at parts odd even
  rw [show ((2 : Nat) : K) = 2 from cast_num 2] at parts
  have half : h = (n / 2 : Nat) := by
    have : ∀ q r n : K, 2 * q + r = n → 0 ≤ r → r ≤ 1 → 0 ≤ n / 2 - q ∧ 0 < 1 - (n / 2 - q) := by
      clear one two parts odd even high; grind only
    exact floor_eq _ _ (whole_cast _) (this _ _ _ parts even odd).1 (this _ _ _ parts even odd).2
  have rest : (n : K) - (n / 2 : Nat) = (n - n / 2 : Nat) := by
    have := Semiring.natCast_add (α := K) (n - n / 2) (n / 2)
    rw [Nat.sub_add_cancel (by omega)] at this
    generalize n - n / 2 = p at *; generalize n / 2 = q at *; grind only
  refine .inr ⟨by simp only [holds]; grind only, ?_⟩
  rw [tree_more n (n / 2) (n - n / 2) _ _ (by simp [large]), half, rest, nat_cast, nat_cast]
  simp only [Nat.add_eq, Semiring.natCast_add]

def flag (P : Prop) : K := open Classical in if P then 1 else 0
theorem flag_holds (P : Prop) : P = holds .gt (flag P : K) := by simp only [holds, flag]; grind only

def witness {S : Type} [Nonempty S] (P : S → Prop) : S := Classical.epsilon fun s => ¬P s
def witnessK (P : K → Prop) : K := haveI : Nonempty K := ⟨0⟩; witness P
theorem forall_fails (P : K → Prop) (h : P (witnessK P)) (x : K) : P x :=
  Classical.byContradiction fun no => Classical.epsilon_spec (p := fun s => ¬P s) ⟨x, no⟩ h

theorem every_none (P : Nat → Prop) : Every 0 P = True := propext ⟨fun _ => trivial, nofun⟩

theorem every_next (m i j : Nat) (P : Nat → Prop) (h : Nat.beq j (Nat.succ i) = true) :
    Every (Nat.add m j) P = (Every (Nat.add m i) P ∧ P (Nat.add m i)) := by
  rw [Nat.eq_of_beq_eq_true h]; exact propext Nat.forall_lt_succ_right

theorem below_nat (c : K) (whole : Whole c) (j : Nat) : j < nat c ↔ (j : K) < c := by
  have := cast_le (K := K) (nat c) j
  have := cast_ge (K := K) j
  rw [cast_nat, floor_whole c whole] at *
  simp only [holds, relu] at *; grind only

theorem every_at (c i : K) (P : K → Prop) (hc : Whole c) (hi : Whole i) (h : Every (nat c) fun j => P j) :
    holds .gt (-i) ∨ holds .ge (i - c) ∨ P i := by
  have := nat_of i hi
  have := below_nat c hc (nat i)
  have := h (nat i)
  simp only [holds]; grind only

def failing (c : K) (P : K → Prop) : Nat := witness fun j : Nat => j < nat c → P j
theorem every_fails (c : K) (P : K → Prop) (hc : Whole c)
    (h : holds .gt (-(failing c P : K)) ∨ holds .ge (failing c P - c) ∨ P (failing c P)) :
    Every (nat c) fun j => P j := fun j below => Classical.byContradiction fun no => by
  have : ¬(failing c P < nat c → P (failing c P)) :=
    Classical.epsilon_spec (p := fun j : Nat => ¬(j < nat c → P j)) ⟨j, fun h => no (h below)⟩
  have := below_nat c hc (failing c P)
  have := cast_ge (K := K) (failing c P)
  simp only [holds] at *; grind only

theorem listed_none (x : K) : listed [] x = 0 := rfl

theorem listed_more (a : K) (items : List K) (x : K) :
    listed (a :: items) x = a * (relu (x + 1) - 2 * relu x + relu (x - 1)) + listed items (x - 1) := rfl

theorem listed_at (items : List K) (n : Nat) : listed items (num n) = items.getD n 0 := by
  have before (items : List K) (x : K) (h : x ≤ -1) : listed items x = 0 := by
    induction items generalizing x with
    | nil => rfl
    | cons a items ih => rw [listed_more, ih _ (by grind only)]; simp only [relu]; grind only
  rw [← cast_num]
  induction items generalizing n with
  | nil => rfl
  | cons a items ih =>
    rw [listed_more]
    cases n with
    | zero => simp only [cast, Semiring.natCast_zero, List.getD_cons_zero]; rw [before _ _ (by grind only)]; simp only [relu]; grind only
    | succ n =>
      have := cast_ge (K := K) n
      simp only [cast, Semiring.natCast_succ, List.getD_cons_succ, ← ih, relu, holds] at *
      rw [show (n : K) + 1 - 1 = n by grind only]; grind only

theorem induct (P : Nat → Prop) (base : P 0) (step : ∀ n, (∀ m, holds .gt ((m : Nat) - (n : Nat) : K) ∨ P m) → P n → P (Nat.add n 1))
    (n : Nat) : P n := by
  induction n using Nat.strongRecOn with
  | _ n ih =>
    match n with
    | 0 => exact base
    | n + 1 =>
      refine step n (fun m => ?_) (ih n (by omega))
      have := cast_le (K := K) m n
      have := ih m
      simp only [holds]; grind only
